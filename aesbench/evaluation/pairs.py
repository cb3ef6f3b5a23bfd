"""Testing pairs of rows against each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Literal

from aesbench.evaluation.means import Key, Mean, better_sign, by_target, by_trait
from aesbench.evaluation.row_summary import RowSummary
from aesbench.evaluation.significance import ALPHA, holm, paired_t_test
from aesbench.results.published import Grid

Pairing = Literal["prompt", "trait"]
# Two rows, and the differences of their cells if those are not simply one figure minus the other.
Pair = tuple[RowSummary, RowSummary, Mapping[Key, float] | None]


@dataclass(frozen=True)
class PairedTest:
    """A two-sided paired t-test of ``first`` against ``second``.

    Attributes:
        difference: The mean of first minus second, with its 95% interval from ``low`` to ``high``.
        wins, losses: On how many of the ``n`` prompts or traits ``first`` is better, and worse.
        p_holm: ``p`` corrected over all pairs with this metric and pairing.
        better: The significantly better row, if there is one. Tests paired by trait never name one.
    """

    first: str
    second: str
    metric: str
    paired_by: Pairing
    wins: int
    losses: int
    n: int
    difference: float
    low: float | None
    high: float | None
    t: float | None
    p: float | None
    p_holm: float | None = None
    better: str | None = None


def paired_tests(pairs: Iterable[Pair], grid: Grid, metric: str, paired_by: Pairing) -> list[PairedTest]:
    """One family of tests. Pairs with nothing in common are left out."""
    tests, sign = [], better_sign(metric)
    groups = list((by_target if paired_by == "prompt" else by_trait)(grid).values())
    for first, second, cells in pairs:
        if "paper" in (first.source, second.source):
            ours, theirs = (each.scores[metric] for each in (first, second))
            margins = (
                (ours.by_target, theirs.by_target)
                if paired_by == "prompt"
                else (ours.by_trait, theirs.by_trait)
            )
            differences = list(_minus(*margins).values())
        else:
            differences = _group_means(
                _cell_differences(first, second, metric) if cells is None else cells, groups
            )
        if differences:
            wins, losses = sum(sign * d > 0 for d in differences), sum(sign * d < 0 for d in differences)
            result = asdict(paired_t_test(differences))
            tests.append(PairedTest(first.label, second.label, metric, paired_by, wins, losses, **result))
    made = {index: test.p for index, test in enumerate(tests) if test.p is not None}
    for index, p in zip(made, holm(list(made.values())), strict=True):
        test = tests[index]
        better = test.first if sign * test.difference > 0 else test.second
        tests[index] = replace(test, p_holm=p, better=better if p < ALPHA and paired_by == "prompt" else None)
    return tests


def _minus(ours: Mapping[str, Mean], theirs: Mapping[str, Mean]) -> dict[str, float]:
    """The differences where both are defined, rounded so that a tie stays one in floating point."""
    return {
        name: round(figure.value - other, 12)
        for name, figure in ours.items()
        if figure.value is not None and name in theirs and (other := theirs[name].value) is not None
    }


def _cell_differences(first: RowSummary, second: RowSummary, metric: str) -> dict[Key, float]:
    theirs = second.scores[metric].cells
    return {
        (target, trait): difference
        for target, ours in first.scores[metric].cells.items()
        for trait, difference in _minus(ours, theirs[target]).items()
    }


def _group_means(cells: Mapping[Key, float], groups: Sequence[Sequence[Key]]) -> list[float]:
    return [fmean(values) for keys in groups if (values := [cells[key] for key in keys if key in cells])]
