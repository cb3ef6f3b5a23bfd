"""Sharing a selection out among its corpora."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, unknown
from aesbench.protocol.selection import Selection, with_whole_names
from aesbench.protocol.targets import targets_of

log = logging.getLogger(__name__)

Names = tuple[Collection[str], Collection[str]]  # Those of a corpus's targets and of its traits.


def names_of(corpus: Corpus) -> Names:
    return [*corpus.prompts, *(target.name for target in targets_of(corpus))], corpus.traits


def by_corpus(selection: Selection, names: Mapping[str, Names]) -> list[Selection]:
    """A selection for each corpus, with those of the targets and traits that it has.

    A corpus with none of the selected ones is left out.
    """
    if len(names) == 1:
        return [selection]
    selection = with_whole_names(selection, [target for targets, _ in names.values() for target in targets])
    for kind, wanted, at in (("target", selection.targets, 0), ("trait", selection.traits, 1)):
        known = dict.fromkeys(name for each in names.values() for name in each[at])
        if wrong := [name for name in wanted if name not in known]:
            raise unknown(kind, wrong[0], known)
    for trait in selection.source_traits:
        if trait not in known:
            raise unknown("trait", trait, known)
    parts = []
    for dataset, (targets, traits) in names.items():
        own = selection.on(dataset)
        own = replace(
            own,
            targets=tuple(name for name in own.targets if name in targets),
            traits=tuple(name for name in own.traits if name in traits),
            trait_map=tuple(pair for pair in own.trait_map if pair.partition("=")[0] in traits),
        )
        if (selection.targets and not own.targets) or (selection.traits and not own.traits):
            log.info("Leaving out %s, which has none of the selected targets or traits.", dataset)
        else:
            parts.append(own)
    if not parts:
        raise AesbenchError("No corpus has both a selected target and a selected trait.")
    return parts
