"""``compare``: some rows side by side, as a document and as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields

from aesbench.data.delimited import render_csv
from aesbench.errors import AesbenchError
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.comparison import ComparedRows, compare_rows
from aesbench.evaluation.means import Mean, MetricSummary
from aesbench.evaluation.pairs import PairedTest
from aesbench.evaluation.row_summary import RowSummary
from aesbench.evaluation.significance import ALPHA
from aesbench.protocol.selection import Selection
from aesbench.reporting.document import Block, Bullets, Commands, Heading, Rendered, TextTable
from aesbench.reporting.tables import (
    ABSENT,
    label,
    margin_tables,
    metric_columns,
    number,
    sources_table,
    table_of,
)
from aesbench.results.catalog import Results
from aesbench.results.lookup import find_all

_CAPTIONS = {
    "prompt": "Two-sided t-test, paired by prompt, on means over seeds",
    "trait": "Two-sided t-test, paired by trait; not independent (traits share prompts), so no verdict",
}


class Comparison(ComparedRows, Rendered):
    """The result of ``compare``. Print it, or ``render`` it as ``md``, ``latex``, ``csv`` or ``json``."""

    def blocks(self) -> list[Block]:
        return comparison_blocks(self)

    def csv(self) -> str:
        return comparison_csv(self)


def compare(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    ttest: bool = False,
    metrics: str | Sequence[str] | None = None,
    anchors: int = DEFAULT_ANCHORS,
) -> Comparison:
    """Set rows side by side, by prompt and by trait.

    Args:
        models: Names such as ``plaes``, ``supcl[batch_size=64]``, ``supcl[batch_size=*]`` or ``pmaes@paper``.
        ttest: Also test every pair of rows.
        metrics: Names such as ``qwk`` and ``pc``, or ``all``. By default QWK, and within a prompt also
            Persing and Ng's four.
        anchors: The number of scored essays on the anchored track.
    """
    results = Results(selection)
    rows = find_all(models, results)
    if ttest and len(rows) < 2:
        raise AesbenchError("A t-test needs at least two rows.")
    return Comparison(**vars(compare_rows(rows, results, ttest, metrics, anchors)))


def comparison_blocks(comparison: ComparedRows) -> list[Block]:
    rows, metrics = comparison.rows, comparison.metrics
    blocks: list[Block] = [Heading(comparison.title)]
    if (len(metrics) > 1 or not comparison.grid) and any(
        s.average for row in rows for s in row.scores.values()
    ):
        blocks.append(table_of("All prompts", rows, {"Model": label, **metric_columns(metrics)}))
    for metric in metrics:
        blocks += margin_tables(rows, comparison.grid, metric, comparison.selection.protocol)
    for pairing, caption in _CAPTIONS.items():
        if tests := [test for test in comparison.tests if test.paired_by == pairing]:
            blocks.append(_tests_table(caption, tests, corrected=len(rows) > 2))
    blocks += [sources_table("Rows compared", rows), Bullets(comparison.notes)]
    if commands := [summary.command for summary in rows if summary.command]:
        blocks += ["To fill the missing cells:", Commands(commands)]
    return blocks


def _tests_table(caption: str, tests: Sequence[PairedTest], corrected: bool) -> TextTable:
    columns = {
        "A": [test.first for test in tests],
        "B": [test.second for test in tests],
        "Metric": [test.metric.upper() for test in tests],
        "A - B": [number(test.difference, True, 4) for test in tests],
        "95% interval": [
            ABSENT if test.p is None else f"{number(test.low, True, 4)} to {number(test.high, True, 4)}"
            for test in tests
        ],
        "n": [str(test.n) for test in tests],
        "Wins": [str(test.wins) for test in tests],
        "Losses": [str(test.losses) for test in tests],
        "t": [number(test.t) for test in tests],
        "p": [_p(test.p) for test in tests],
    }
    if corrected:
        columns["p (Holm)"] = [_p(test.p_holm) for test in tests]
    if tests[0].paired_by == "prompt":
        columns[f"Verdict at {ALPHA}"] = [_verdict(test) for test in tests]
    return TextTable(caption, list(columns), list(zip(*columns.values(), strict=True)), labels=3)


def _p(value: float | None) -> str:
    return f"{value:.0e}" if value is not None and 0 < value < 0.0001 else number(value, decimals=4)


def _verdict(test: PairedTest) -> str:
    if test.p is None:
        return "one prompt gives no test"
    return f"{test.better} is better" if test.better else "no significant difference"


def comparison_csv(comparison: ComparedRows) -> str:
    """The tests if there are any, or else every figure in one long table."""
    if comparison.tests:
        return render_csv([field.name for field in fields(PairedTest)], map(astuple, comparison.tests))
    return render_csv(
        ["model", "source", "metric", "target", "trait", "value", "spread", "seeds", "shortened"],
        (
            [
                summary.name,
                summary.source,
                metric,
                *place,
                figure.value,
                figure.spread,
                seeds,
                summary.shortened,
            ]
            for summary in comparison.rows
            for metric, scores in summary.scores.items()
            for place, figure in _figures(scores)
            for seeds in [_seeds(summary, place[0])]
        ),
    )


def _figures(scores: MetricSummary) -> Iterator[tuple[tuple[str, str], Mean]]:
    for target, figures in scores.cells.items():
        yield from (((target, trait), figure) for trait, figure in figures.items())
    yield from (((target, "all"), figure) for target, figure in scores.by_target.items())
    yield from ((("all", trait), figure) for trait, figure in scores.by_trait.items())
    if scores.average:
        yield ("all", "all"), scores.average


def _seeds(summary: RowSummary, target: str) -> int | None:
    return summary.seeds.get(target) or min(summary.seeds.values(), default=None)
