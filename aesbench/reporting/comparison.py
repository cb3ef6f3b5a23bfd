"""``compare``: some rows side by side, as a document and as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

from aesbench.data.delimited import render_csv
from aesbench.errors import AesbenchError
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.bootstrap import DRAWS, BootstrapTest
from aesbench.evaluation.comparison import ComparedRows, Tests, compare_corpora, with_bootstrap
from aesbench.evaluation.means import Mean, MetricSummary, better_sign
from aesbench.evaluation.pairs import PairedTest
from aesbench.evaluation.row_summary import RowSummary
from aesbench.evaluation.significance import ALPHA
from aesbench.metrics import METRICS
from aesbench.protocol.selection import Selection
from aesbench.reporting.document import Block, Bullets, Commands, Heading, Rendered, Sheet, TextTable
from aesbench.reporting.paper import paper_table, references
from aesbench.reporting.tables import (
    ABSENT,
    BY_CORPUS,
    label,
    margin_table,
    margin_tables,
    metric_columns,
    number,
    p_text,
    sources_table,
    table_of,
)
from aesbench.results.catalog import results_by_corpus
from aesbench.results.lookup import find_all

_CAPTIONS = {
    "prompt": "Two-sided t-test, paired by prompt, on means over seeds",
    "trait": "Two-sided t-test, paired by trait; not independent (traits share prompts), so no verdict",
}


@dataclass(frozen=True)
class Comparison(ComparedRows, Rendered):
    """The result of ``compare``. Print it, or ``render`` it as md, latex, csv, json or bibtex.

    Attributes:
        table: The one table that it is rendered as, if one was asked for.
    """

    table: str = ""

    def blocks(self) -> list[Block]:
        return [paper_table(self, self.table)] if self.table else comparison_blocks(self)

    def sheet(self) -> Sheet:
        return figures_sheet(self)

    def csv(self) -> str:
        """The one table; or else the tests, if there are any; or else every figure."""
        if self.table:
            table = paper_table(self, self.table)
            return render_csv(table.header, table.rows)
        if tests := self.bootstrap or self.tests:
            return render_csv(list(vars(tests[0])), map(astuple, tests))
        return super().csv()

    def render(self, format: str = "md") -> str:
        bibtex = (
            "\n\n".join(each.bibtex for each in references(self)) + "\n"
            if self.table or format.lower() == "bibtex"
            else ""
        )
        if format.lower() == "bibtex":
            return bibtex
        text = super().render(format)
        if self.table and format.lower() == "latex":
            return f"{text}\n" + "".join(f"% {line}".rstrip() + "\n" for line in bibtex.splitlines())
        return text


def compare(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    ttest: bool = False,
    against: str | None = None,
    bootstrap: bool = False,
    table: str = "",
    metrics: str | Sequence[str] | None = None,
    anchors: int = DEFAULT_ANCHORS,
) -> Comparison:
    """Set rows side by side, by prompt and by trait, or for several corpora by corpus.

    Args:
        models: Names such as ``plaes``, ``supcl[batch_size=64]``, ``supcl[batch_size=*]`` or ``pmaes@paper``.
        ttest: Also test every pair of rows.
        against: Test each row against this one, and correct for those tests only.
        bootstrap: Also resample essays and seeds, to tell whether each gap in QWK on these prompts is noise.
        table: ``prompts``, ``traits`` or ``corpora``, to render that one table for a paper. Without other
            tests, its rows are tested against the best.
        metrics: Names such as ``qwk`` and ``pc``, or ``all``. By default QWK, and within a prompt also
            Persing and Ng's four.
        anchors: The number of scored essays on the anchored track.
    """
    names = [models] if isinstance(models, str) else list(models)
    names += [against] if against and against not in names else []
    if (ttest or against or bootstrap) and len(names) < 2:
        raise AesbenchError(
            "A t-test needs at least two rows." if not bootstrap else "A bootstrap needs at least two rows."
        )
    found = [(find_all(names, results), results) for results in results_by_corpus(selection)]
    tests = Tests(ttest, names.index(against) if against else None)
    metrics = metrics or ("qwk" if table else None)
    compared = compare_corpora(found, selection, tests, metrics, anchors)
    if table and tests == Tests() and (best := _best(compared)) is not None:
        compared = compare_corpora(found, selection, tests := Tests(against=best), metrics, anchors)
    compared = with_bootstrap(compared, found, tests) if bootstrap else compared
    parts: list[ComparedRows] = [Comparison(**vars(part)) for part in compared.parts]
    result = Comparison(**vars(replace(compared, parts=parts)), table=table)
    if table:
        paper_table(result, table)  # A table that cannot be made is refused now.
    return result


def _best(compared: ComparedRows) -> int | None:
    """The place of the row with the best headline."""
    metric = compared.metrics[0]
    figures = {
        at: value for at, row in enumerate(compared.rows) if (value := row.headline(metric)) is not None
    }
    return max(figures, key=lambda at: better_sign(metric) * figures[at], default=None)


def comparison_blocks(comparison: ComparedRows) -> list[Block]:
    rows, metrics, parts = comparison.rows, comparison.metrics, comparison.parts
    blocks: list[Block] = [Heading(comparison.title)]
    has_averages = any(scores.average for row in rows for scores in row.scores.values())
    if (len(metrics) > 1 or not comparison.grid) and has_averages:
        blocks.append(table_of("All prompts", rows, {"Model": label, **metric_columns(metrics)}))
    for metric in metrics:
        if parts:
            blocks.append(margin_table(rows, BY_CORPUS, list(comparison.grid), metric))
        else:
            blocks += margin_tables(rows, comparison.grid, metric)
    for each in (comparison, *parts):
        place = (
            ""
            if not parts
            else "All corpora: "
            if each is comparison
            else f"{each.selection.dataset} alone: "
        )
        for pairing, caption in _CAPTIONS.items():
            if (tests := [test for test in each.tests if test.paired_by == pairing]) and (
                pairing == "prompt" or not parts
            ):
                blocks.append(_tests_table(place + caption, tests, corrected=len(rows) > 2))
    blocks.append(_bootstrap_table(comparison.bootstrap))
    blocks += [sources_table("Rows compared", rows), Bullets(comparison.notes)]
    if commands := [
        summary.command for each in (comparison, *parts) for summary in each.rows if summary.command
    ]:
        blocks += ["To fill the missing cells:", Commands(commands)]
    return blocks


def _tests_table(caption: str, tests: Sequence[PairedTest], corrected: bool) -> TextTable:
    columns = {
        "A": [test.first for test in tests],
        "B": [test.second for test in tests],
        "Metric": [METRICS[test.metric].label for test in tests],
        "A - B": [number(test.difference, True, 4) for test in tests],
        "95% interval": [
            ABSENT if test.p is None else f"{number(test.low, True, 4)} to {number(test.high, True, 4)}"
            for test in tests
        ],
        "n": [str(test.n) for test in tests],
        "Wins": [str(test.wins) for test in tests],
        "Losses": [str(test.losses) for test in tests],
        "t": [number(test.t) for test in tests],
        "p": [p_text(test.p) for test in tests],
    }
    if corrected:
        columns["p (Holm)"] = [p_text(test.p_holm) for test in tests]
    if tests[0].paired_by == "prompt":
        columns[f"Verdict at {ALPHA}"] = [_verdict(test) for test in tests]
    return TextTable(caption, list(columns), list(zip(*columns.values(), strict=True)), labels=3)


def _bootstrap_table(tests: Sequence[BootstrapTest]) -> TextTable:
    lines = [
        [
            test.first,
            test.second,
            number(test.difference, True, 4),
            f"{number(test.low, True, 4)} to {number(test.high, True, 4)}",
            p_text(test.p),
            p_text(test.p_holm),
        ]
        for test in tests
    ]
    caption = f"QWK on these prompts only, over {DRAWS:,} bootstrap draws of essays and seeds"
    return TextTable(caption, ["A", "B", "A - B", "95% interval", "p", "p (Holm)"], lines, labels=2)


def _verdict(test: PairedTest) -> str:
    if test.p is None:
        return "a corpus with one prompt gives no test" if test.n > 1 else "one prompt gives no test"
    return f"{test.better} is better" if test.better else "no significant difference"


def figures_sheet(comparison: ComparedRows) -> Sheet:
    """A line for each cell and mean. With several corpora, a first column names the corpus, or ``all``."""
    header = ["model", "source", "metric", "target", "trait", "value", "spread", "seeds", "shortened"]
    lines: list[list[object]] = [
        [row.name, row.source, metric, *place, mean.value, mean.spread, _seeds(row, place[0]), row.shortened]
        for row in comparison.rows
        for metric, scores in row.scores.items()
        for place, mean in _figures(scores)
    ]
    if not comparison.parts:
        return header, lines
    by_corpus = [
        [part.selection.dataset, *line] for part in comparison.parts for line in figures_sheet(part)[1]
    ]
    return ["dataset", *header], [*by_corpus, *(["all", *line] for line in lines)]


def _figures(scores: MetricSummary) -> Iterator[tuple[tuple[str, str], Mean]]:
    for target, figures in scores.cells.items():
        yield from (((target, trait), figure) for trait, figure in figures.items())
    yield from (((target, "all"), figure) for target, figure in scores.by_target.items())
    yield from ((("all", trait), figure) for trait, figure in scores.by_trait.items())
    if scores.average:
        yield ("all", "all"), scores.average


def _seeds(summary: RowSummary, target: str) -> int | None:
    return summary.seeds.get(target) or min(summary.seeds.values(), default=None)
