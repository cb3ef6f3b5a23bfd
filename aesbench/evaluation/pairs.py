"""Testing pairs of rows against each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from statistics import fmean
from typing import TYPE_CHECKING, Literal, TypeVar

from aesbench.evaluation.anchored import Anchored
from aesbench.evaluation.means import Key, Mean, better_sign, by_target, by_trait
from aesbench.evaluation.row_summary import RowSummary
from aesbench.evaluation.significance import ALPHA, holm, paired_t_test
from aesbench.results.published import Grid
from aesbench.results.row import Row

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
Pairing = Literal["prompt", "trait"]


@dataclass(frozen=True)
class PairedTest:
    """A two-sided paired t-test of ``first`` against ``second``.

    Attributes:
        difference: The mean of first minus second, with its 95% interval from ``low`` to ``high``.
        wins, losses: On how many of the ``n`` prompts or traits ``first`` is better, and worse.
        p_holm: ``p`` corrected over its family: the tests that were asked for with this metric and pairing.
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


class TestList(list[T]):
    """A list of tests."""

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(map(vars, self)))


@dataclass(frozen=True)
class Panel:
    """Some rows on one corpus, by label, with the cells on which they are tested."""

    grid: Grid
    summaries: Mapping[str, RowSummary]
    rows: Mapping[str, Row]
    anchored: Anchored | None = None

    def differences(self, first: str, second: str, metric: str, paired_by: Pairing) -> list[float]:
        """The first row's figure minus the second's, on each prompt or trait where both are defined."""
        ours, theirs = self.summaries[first], self.summaries[second]
        if "paper" in (ours.source, theirs.source):
            margin = attrgetter("by_target" if paired_by == "prompt" else "by_trait")
            return list(_minus(margin(ours.scores[metric]), margin(theirs.scores[metric])).values())
        if self.anchored:
            cells = self.anchored.differences(self.rows[first], self.rows[second])
        else:
            cells = _cell_differences(ours, theirs, metric)
        return _group_means(
            cells, list((by_target if paired_by == "prompt" else by_trait)(self.grid).values())
        )


def paired_tests(
    panels: Sequence[Panel], pairs: Iterable[tuple[str, str]], metric: str, paired_by: Pairing = "prompt"
) -> list[PairedTest]:
    """One family of tests, over one corpus or several. Pairs with nothing in common are left out."""
    tests, sign = [], better_sign(metric)
    for first, second in pairs:
        if all(by_corpus := [panel.differences(first, second, metric, paired_by) for panel in panels]):
            signed = [sign * difference for each in by_corpus for difference in each]
            wins, losses = sum(each > 0 for each in signed), sum(each < 0 for each in signed)
            result = asdict(paired_t_test(*by_corpus))
            tests.append(PairedTest(first, second, metric, paired_by, wins, losses, **result))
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
