"""A comparison as a document, and as CSV."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from typing import TYPE_CHECKING

from aesbench.data.delimited import render_csv
from aesbench.evaluation.entries import Entry
from aesbench.evaluation.pairs import PairedTest
from aesbench.evaluation.significance import ALPHA
from aesbench.evaluation.summary import Figure, Scores
from aesbench.reporting.document import Block, Bullets, Commands, Heading, Table
from aesbench.reporting.tables import (
    ABSENT,
    label,
    margin_tables,
    metric_columns,
    number,
    sources_table,
    table_of,
)

if TYPE_CHECKING:
    from aesbench.evaluation.comparison import Comparison

_CAPTIONS = {
    "prompt": "Two-sided t-test, paired by prompt, on means over seeds",
    "trait": "Two-sided t-test, paired by trait; not independent (traits share prompts), so no verdict",
}


def comparison_blocks(comparison: Comparison) -> list[Block]:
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
    if commands := [entry.command for entry in rows if entry.command]:
        blocks += ["To fill the missing cells:", Commands(commands)]
    return blocks


def _tests_table(caption: str, tests: Sequence[PairedTest], corrected: bool) -> Table:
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
    return Table(caption, list(columns), list(zip(*columns.values(), strict=True)), labels=3)


def _p(value: float | None) -> str:
    return f"{value:.0e}" if value is not None and 0 < value < 0.0001 else number(value, decimals=4)


def _verdict(test: PairedTest) -> str:
    if test.p is None:
        return "one prompt gives no test"
    return f"{test.better} is better" if test.better else "no significant difference"


def comparison_csv(comparison: Comparison) -> str:
    """The tests if there are any, or else every figure in one long table."""
    if comparison.tests:
        return render_csv([field.name for field in fields(PairedTest)], map(astuple, comparison.tests))
    return render_csv(
        ["model", "source", "metric", "target", "trait", "value", "spread", "seeds", "shortened"],
        (
            [entry.name, entry.source, metric, *place, figure.value, figure.spread, seeds, entry.shortened]
            for entry in comparison.rows
            for metric, scores in entry.scores.items()
            for place, figure in _figures(scores)
            for seeds in [_seeds(entry, place[0])]
        ),
    )


def _figures(scores: Scores) -> Iterator[tuple[tuple[str, str], Figure]]:
    for target, figures in scores.cells.items():
        yield from (((target, trait), figure) for trait, figure in figures.items())
    yield from (((target, "all"), figure) for target, figure in scores.by_target.items())
    yield from ((("all", trait), figure) for trait, figure in scores.by_trait.items())
    if scores.average:
        yield ("all", "all"), scores.average


def _seeds(entry: Entry, target: str) -> int | None:
    return entry.seeds.get(target) or min(entry.seeds.values(), default=None)
