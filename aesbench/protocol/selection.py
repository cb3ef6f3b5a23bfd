"""The selectors that every command shares."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Self, get_args

from aesbench.errors import AesbenchError, unknown
from aesbench.protocol.tracks import STANDARD, TRACKS, ProtocolName, Track

DEFAULT_SEEDS = (12, 22, 32, 42, 52)
DEFAULT_SHOTS = 10
SUITE = ("asap++", "ellipse-test", "persuade-15k")


def names_in(names: str | Iterable[object]) -> tuple[str, ...]:
    """The items of a list, or of comma-separated text, where double quotes keep an item whole.

    The text ``all`` gives none.
    """
    if not isinstance(names, str):
        return tuple(map(str, names))
    rows = csv.reader(io.StringIO(names), skipinitialspace=True)
    items = tuple(item.strip() for row in rows for item in row if item.strip())
    return () if items == ("all",) else items


def joined(names: Iterable[str]) -> str:
    """The text that ``names_in`` reads as these names."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()


def corpora_in(names: str | Iterable[object]) -> tuple[str, ...]:
    """The distinct corpora that some names stand for. ``suite`` stands for three."""
    return tuple(
        dict.fromkeys(each for name in names_in(names) for each in (SUITE if name == "suite" else [name]))
    )


@dataclass(frozen=True)
class Selection:
    """Which results to make or read. Where a field holds names, comma-separated text will do.

    Attributes:
        dataset: A corpus, several, or ``suite``.
        targets: Target names; empty for all.
        traits: The traits that models train on; empty for each model's default.
        quick: Shortened runs, which are kept apart from full ones.
        train_on: The corpora whose prompts are the sources; empty for the target's own.
        trait_map: For a trait of the target, the trait of those corpora that it is learnt from, as in
            ``{"cohesion": "organization"}``. Other traits match by name.
        shots: On the few-shot track, the number of scored essays of each target to train on; by default 10.
        train_share: The share of each source prompt's training essays that is used.
        sample: Predict and test only this many essays of each target; 0 for all.
    """

    dataset: str = "asap++"
    track: str = STANDARD.name
    protocol: ProtocolName = "cross-prompt"
    targets: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    quick: bool = False
    train_on: tuple[str, ...] = ()
    trait_map: tuple[str, ...] = ()
    shots: int = 0
    train_share: float = 1.0
    sample: int = 0

    def __post_init__(self) -> None:
        if self.track not in TRACKS:
            raise unknown("track", self.track, TRACKS)
        if self.protocol not in get_args(ProtocolName):
            raise unknown("protocol", self.protocol, get_args(ProtocolName))
        for name in ("shots", "sample"):
            if not isinstance(count := getattr(self, name) or 0, Integral) or count < 0:
                raise AesbenchError(f"--{name} takes a number of essays, not {count}.")
        datasets, train_on = corpora_in(self.dataset), corpora_in(self.train_on)
        pairs: Iterable[object] = self.trait_map
        if isinstance(pairs, Mapping):
            pairs = [f"{target}={source}" for target, source in pairs.items()]
        canonical = {
            "dataset": "suite" if datasets == SUITE else ",".join(datasets),
            "targets": tuple(dict.fromkeys(names_in(self.targets))),
            "traits": tuple(sorted(set(names_in(self.traits)))),
            "train_on": () if train_on == datasets[:1] == datasets else tuple(sorted(train_on)),
            "trait_map": tuple(sorted({pair.replace(" ", "") for pair in names_in(pairs)})),
            "shots": int(self.shots or (DEFAULT_SHOTS if self.rules.shots else 0)),
            "train_share": float(self.train_share),
            "sample": int(self.sample or 0),
        }
        for name, value in canonical.items():
            object.__setattr__(self, name, value)
        self._check()

    def _check(self) -> None:
        problems = {
            "Name a corpus; 'aesbench data list' lists them.": not self.dataset,
            "--shots goes with --track few-shot.": self.shots and not self.rules.shots,
            "--train-share is a share above 0 and up to 1, such as 0.1.": not 0 < self.train_share <= 1,
            "A sample needs at least two essays.": self.sample == 1,
            "--trait-map goes with --train-on.": self.trait_map and not self.train_on,
            "Write --trait-map TARGET_TRAIT=SOURCE_TRAIT, once for each target trait.": (
                len(self.source_traits) < len(self.trait_map) or not all(self.source_traits.values())
            ),
            "--train-on and the few-shot track are for the cross-prompt protocol.": (
                (self.train_on or self.shots) and self.protocol != "cross-prompt"
            ),
        }
        for message, applies in problems.items():
            if applies:
                raise AesbenchError(message)

    @property
    def rules(self) -> Track:
        """What the selected track allows."""
        return TRACKS[self.track]

    @property
    def datasets(self) -> tuple[str, ...]:
        return corpora_in(self.dataset)

    @property
    def source_traits(self) -> dict[str, str]:
        """``trait_map`` as a dict."""
        return dict(pair.partition("=")[::2] for pair in self.trait_map)

    @property
    def stored(self) -> Self:
        """The selection that the runs behind this one were made with."""
        return replace(self, track=self.rules.recalibrates or self.track)

    @property
    def conditions(self) -> dict[str, object]:
        """The selectors in use that change which essays are trained or tested on."""
        names = ("train_on", "trait_map", "shots", "train_share", "sample")
        return {
            name: getattr(self, name) for name in names if getattr(self, name) != getattr(Selection, name)
        }

    def on(self, dataset: str) -> Self:
        """The same selection on one of its corpora."""
        return replace(self, dataset=dataset, trait_map=() if self.train_on == (dataset,) else self.trait_map)

    def require_own_runs(self) -> None:
        """Refuse a track that has no runs of its own, where runs or predictions go in or out."""
        if base := self.rules.recalibrates:
            raise AesbenchError(
                f"{self.track.capitalize()} results are worked out from {base} ones. Use --track {base} "
                f"here, and then 'aesbench compare --track {self.track}'."
            )

    def describe(self, corpus: str = "", anchors: int | None = None) -> str:
        """The selection in words, with this label for its corpus."""
        traits = " and ".join(self.traits)
        mapped = ", ".join(f"{target} from {source}" for target, source in self.source_traits.items())
        parts = [
            corpus or self.dataset,
            f"transfer from {' and '.join(self.train_on)}" if self.train_on else self.protocol,
            mapped,
            f"{self.track} track",
            f"{self.shots} shots" if self.shots else "",
            f"{anchors} anchors" if anchors else "",
            f"{100 * self.train_share:g}% of the training essays" if self.train_share < 1 else "",
            f"a sample of {self.sample} essays a target" if self.sample else "",
            (f"scored on {traits}" if self.sample else f"trained on {traits}") if traits else "",
            "quick runs" if self.quick else "",
        ]
        return ", ".join(filter(None, parts))

    def options(self) -> list[str]:
        """The command-line options that make this selection."""
        options = []
        for field in fields(self):
            if (value := getattr(self, field.name)) != field.default:
                options.append(f"--{field.name.replace('_', '-')}")
                options += (
                    [] if value is True else [joined(value) if isinstance(value, tuple) else str(value)]
                )
        return options


def with_whole_names(selection: Selection, known: Iterable[str]) -> Selection:
    """The selection with its targets put together again, where a known name was cut at its commas."""
    targets = selection.targets
    for name in sorted((name for name in known if "," in name), key=len, reverse=True):
        parts = names_in(name)
        if name not in targets and set(parts) <= set(targets):
            targets = (*(each for each in targets if each not in parts), name)
    return replace(selection, targets=targets)
