"""Whether stored runs are the ones that a selection asks for, and still those that ``run`` would make."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.models.registry import registered
from aesbench.models.spec import ModelSpec
from aesbench.models.variant import Variant
from aesbench.protocol.selection import Selection
from aesbench.results.experiment import Experiment
from aesbench.results.identity import codes_of
from aesbench.results.record import Declarations, Record


def installed_spec(record: Record, built_in_only: bool = False) -> ModelSpec | None:
    """The spec of the model that made a run, unless its plugin is gone or it came from outside."""
    entry = registered("aesbench_models").get(record.model)
    usable = entry and not record.self_declared and (entry.built_in or not built_in_only)
    return entry.spec if entry and usable else None


def declarations_of(record: Record) -> Declarations:
    """What a run's model declares. A built-in model's spec may say more than it did when the run was made."""
    if installed_spec(record, built_in_only=True):
        with suppress(AesbenchError):
            return Declarations.of(Variant.parse(record.model, record.settings).spec)
    return record.declarations


def is_made_with(
    record: Record, selection: Selection, corpus: Corpus | None, or_larger: bool = False
) -> bool:
    """Whether the selection asks for this run. ``or_larger`` allows one that includes its sample."""
    ours, theirs = selection.stored, record.selection
    if or_larger and 0 < ours.sample <= (theirs.sample or ours.sample):
        theirs = replace(theirs, sample=ours.sample)
    place = attrgetter("protocol", "track", "quick", "conditions")
    return place(ours) == place(theirs) and _has_traits(record, selection, corpus)


def _has_traits(record: Record, selection: Selection, corpus: Corpus | None) -> bool:
    spec = installed_spec(record)
    wanted = set(selection.traits or (spec.default_traits if spec else ()))
    if corpus and not selection.traits:
        wanted &= set(corpus.traits)
    if not wanted:
        return not record.traits or spec is None  # An absent model's default traits are unknown.
    if record.traits:
        return wanted == set(record.traits)
    return wanted >= {trait for traits in record.targets.values() for trait in traits}


def other_code(record: Record, built_in_only: bool = False) -> bool:
    return installed_spec(record, built_in_only) is not None and record.code not in codes_of(record.model)


def other_inputs(record: Record, corpus: Corpus | None, shipped: bool, load: Callable[[str], Corpus]) -> bool:
    """Whether a file, an outside model or a prompt description that the run read has changed since.

    A shipped run is only checked against what is built in: files that its settings name were its author's.
    """
    spec = installed_spec(record, built_in_only=shipped)
    if spec is None or (shipped and set(record.inputs) & set(record.settings)):
        return False
    with suppress(AesbenchError, OSError):  # What cannot be read on this machine cannot be checked.
        variant = Variant.parse(record.model, record.settings)
        if (
            corpus
            and corpus.fingerprint == record.corpus
            and (spec.reads_prompts or spec.reads_rubrics or record.quick)
        ):
            selection = replace(record.selection, traits=tuple(record.traits or corpus.traits))
            return Experiment(variant, corpus, selection, load, record.code).key != record.experiment
        return dict(spec.inputs(variant.config(record.quick))) != record.inputs
    return False
