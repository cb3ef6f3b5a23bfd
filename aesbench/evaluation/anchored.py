"""The anchored track: stored predictions, recalibrated on the scores of k essays and scored on the rest."""

import gzip
import inspect
import logging
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from aesbench.cache import cached
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.evaluation import anchors
from aesbench.evaluation.means import Cells, Key
from aesbench.files import check_format, digest
from aesbench.metrics import qwk_of_sums
from aesbench.results.catalog import Results
from aesbench.results.record import Cell, Predictions
from aesbench.results.row import Row
from aesbench.results.store import Store

log = logging.getLogger(__name__)
FORMAT = 1
DRAWS = 20
DEFAULT_ANCHORS = 10
PUBLISHED_ANCHORS = (10, 20)


def anchored_path(folder: Path, dataset: str, k: int) -> Path:
    """Where a folder of leaderboards keeps a corpus's summary."""
    return Store(folder / "runs").path(dataset, "", "").with_name(f"anchored-{k}.json.gz")


def _id(row: Row, target: str) -> str:
    """Names a row's runs on one target, with their results."""
    return digest(
        [
            (run.key, [(cell.essays, cell.metrics["qwk"]) for cell in run.cells.values()])
            for run in row.runs[target]
        ]
    )


class Anchored(msgspec.Struct, dict=True):
    """QWKs with a number of anchors, each a mean over draws. It holds no gold score, so it can be published.

    Attributes:
        kappas: For the runs of a row on a target: by trait, then by seed.
        gaps: For two of those, by trait: the first's QWK minus the second's, on the essays that were an
            anchor for neither.
    """

    format: int = FORMAT
    kappas: dict[str, dict[str, dict[int, float | None]]] = {}
    gaps: dict[str, dict[str, dict[str, float]]] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        """A stored summary; an empty one if it is missing or damaged."""
        try:
            check_format(path, content := gzip.decompress(path.read_bytes()), FORMAT)
            return msgspec.json.decode(content, type=cls)
        except (OSError, EOFError, zlib.error, msgspec.DecodeError):
            return cls()

    def encode(self) -> bytes:
        return gzip.compress(msgspec.json.encode(self), mtime=0)

    def covers(self, rows: Iterable[Row]) -> bool:
        return all(_id(row, target) in self.kappas for row in rows for target in row.runs)

    def ids(self, row: Row) -> dict[str, str]:
        known = vars(self).setdefault("known_ids", {})
        if row not in known:
            known[row] = {target: id_ for target in row.runs if (id_ := _id(row, target)) in self.kappas}
        return known[row]

    def cells(self, row: Row) -> Cells:
        return {
            (target, trait): {seed: Cell(0, {"qwk": kappa}) for seed, kappa in seeds.items()}
            for target, id_ in self.ids(row).items()
            for trait, seeds in self.kappas[id_].items()
        }

    def differences(self, first: Row, second: Row) -> dict[Key, float]:
        found: dict[Key, float] = {}
        for target, a in self.ids(first).items():
            if b := self.ids(second).get(target):
                gaps = self.gaps[min(a, b)][max(a, b)]
                found |= {(target, trait): gap if a <= b else -gap for trait, gap in gaps.items()}
        return found


def anchored_results(rows: Sequence[Row], results: Results, k: int) -> Anchored | None:
    """On the anchored track, the rows' results: as published if they are there, or else worked out."""
    selection = results.selection
    if not selection.rules.recalibrates:
        return None
    if k < 1:
        raise AesbenchError("The anchored track needs at least one anchor.")
    published = Anchored.read(anchored_path(results.published, selection.dataset, k))
    if published.covers(rows):
        return published
    if results.folder:
        raise AesbenchError(f"The anchored results in {results.folder} do not match its runs. Publish again.")
    return anchor(rows, results.corpus_of(rows[0]), k, selection.targets)


def anchor(rows: Sequence[Row], corpus: Corpus, k: int, targets: Sequence[str] = ()) -> Anchored:
    """The anchored results of these rows and of every pair of them, from the cache where it has them."""
    summary, code = Anchored(), (inspect.getsource(anchors), Path(__file__).read_text("utf-8"))
    for target in dict.fromkeys(name for row in rows for name in row.runs if name in (targets or [name])):
        group = {_id(row, target): row for row in rows if target in row.runs}

        def compute(target: str = target, group: Mapping[str, Row] = group) -> dict[str, np.ndarray]:
            return {
                "json": np.frombuffer(msgspec.json.encode(_anchor_target(group, target, corpus, k)), np.uint8)
            }

        stored = cached("anchored", (code, corpus.fingerprint, k, sorted(group)), compute)
        part = msgspec.json.decode(stored["json"].tobytes(), type=Anchored)
        summary.kappas |= part.kappas
        summary.gaps |= part.gaps
    return summary


def _anchor_target(group: Mapping[str, Row], target: str, corpus: Corpus, k: int) -> Anchored:
    if (count := sum(len(row.runs[target]) for row in group.values())) > 50:
        log.info("Recalibrating %d runs on target %s with %d anchors.", count, target, k)
    runs = {
        id_: {run.seed: _Draws.of(row.predictions(run), corpus, target, k) for run in row.runs[target]}
        for id_, row in sorted(group.items())
    }
    summary = Anchored()
    for id_, seeds in runs.items():
        traits = next(iter(seeds.values())).traits
        kappas = {seed: run.kappas() for seed, run in seeds.items()}
        summary.kappas[id_] = {
            trait: {seed: _mean(kappas[seed][trait]) for seed in seeds} for trait in traits
        }
        summary.gaps[id_] = {
            id_: {trait: 0.0 for trait in traits if None not in summary.kappas[id_][trait].values()}
        }
    for a, b in combinations(runs, 2):
        ours, theirs = list(runs[a].values()), list(runs[b].values())
        # Runs are paired in the order of their seeds; a row with fewer starts over.
        pairs = [(ours[i % len(ours)], theirs[i % len(theirs)]) for i in range(max(len(ours), len(theirs)))]
        kappas_of_pairs = [(one.kappas(without=other), other.kappas(without=one)) for one, other in pairs]
        summary.gaps[a][b] = {
            trait: gap
            for trait in ours[0].traits
            if trait in theirs[0].traits
            and (gap := _mean(np.array([x[trait] - y[trait] for x, y in kappas_of_pairs]))) is not None
        }
    return summary


def _mean(values: np.ndarray) -> float | None:
    defined = values[~np.isnan(values)]
    return round(float(defined.sum()) / len(defined), 6) if len(defined) else None


@dataclass(frozen=True)
class _Draws:
    """One run after each draw of anchors. ``scores`` and ``counted`` are traits x draws x essays."""

    traits: list[str]
    anchors: np.ndarray
    gold: np.ndarray
    scores: np.ndarray
    counted: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, predictions: Predictions, corpus: Corpus, target: str, k: int) -> Self:
        rows, traits = corpus.locate(predictions.ids), list(predictions.scores)
        predicted = np.array(list(predictions.scores.values()))[:, np.argsort(rows)]
        gold = corpus.scores[np.sort(rows)].T[[corpus.traits.index(trait) for trait in traits]]
        scales, rng = corpus.scales_at(rows[0]), np.random.default_rng(list(target.encode()))
        picks = np.array([anchors.pick_anchors(predicted.T, min(k, len(rows)), rng) for _ in range(DRAWS)])
        scores = np.array(
            [
                scales[trait].round(
                    [anchors.calibrate(values, pick, marks[pick], scales[trait]) for pick in picks]
                )
                for trait, values, marks in zip(traits, predicted, gold, strict=True)
            ]
        )
        counted = np.repeat(~np.isnan(gold)[:, None], DRAWS, axis=1)
        counted[:, np.arange(DRAWS)[:, None], picks] = False
        gold = np.nan_to_num(gold)
        return cls(traits, picks, gold, scores, counted, _sums(gold[:, None], scores, counted))

    def kappas(self, without: Self | None = None) -> dict[str, np.ndarray]:
        """Each trait's QWK in each draw. Taking a few essays out of the sums makes many pairs cheap."""
        sums = self.sums
        if without is not None:
            at = (slice(None), np.arange(DRAWS)[:, None], without.anchors)
            sums = sums - _sums(self.gold[:, without.anchors], self.scores[at], self.counted[at])
        return dict(zip(self.traits, qwk_of_sums(sums), strict=True))


def _sums(gold: np.ndarray, scores: np.ndarray, counted: np.ndarray) -> np.ndarray:
    g, p = gold * counted, scores * counted
    return np.array(
        [counted.sum(-1), g.sum(-1), p.sum(-1), np.vecdot(g, g), np.vecdot(p, p), np.vecdot(g, p)]
    )
