"""All rows of a corpus, protocol and track."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from aesbench.corpora.catalog import load_corpus
from aesbench.errors import AesbenchError, first_few
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.boards import Board, board_over_corpora, build_board
from aesbench.evaluation.pairs import Panel
from aesbench.evaluation.row_summary import chosen_metrics
from aesbench.models.registry import list_models
from aesbench.protocol.selection import Selection
from aesbench.reporting.boards import board_blocks
from aesbench.reporting.document import Block, Rendered, Sheet
from aesbench.results.catalog import Results, grouped, results_by_corpus
from aesbench.results.commands import run_command
from aesbench.results.published import published_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Leaderboard(Rendered):
    """The result of ``leaderboard``. Print it, or ``render`` it as ``md``, ``latex``, ``csv`` or ``json``.

    Attributes:
        boards: One for each set of traits that rows were trained on. For several corpora, the board of their
            mean and then the main board of each.
        selected: The experiments with the selected traits, or else their model's default ones. The CSV has no
            column for that, so it holds only these.
    """

    boards: list[Board]
    selected: list[str]

    def blocks(self) -> list[Block]:
        return [block for board in self.boards for block in board_blocks(board)]

    def sheet(self) -> Sheet:
        """A line for each cell. Papers print only means, so theirs have ``all`` as target or trait."""
        if any("qwk" not in board.metrics for board in self.boards):
            raise AesbenchError(
                "The leaderboard's CSV holds QWK. For other metrics, use compare --format csv."
            )
        corpora: list[str] = []
        lines: list[Sequence[object]] = []
        for board in self.boards:
            for summary in board.rows + board.variants:
                if set(summary.experiments) <= set(self.selected):
                    lines += [
                        (summary.name, "run", target, trait, figure.value, summary.seeds[target])
                        for target, figures in summary.scores["qwk"].cells.items()
                        for trait, figure in figures.items()
                    ]
            for summary in board.published:
                scores, seeds = summary.scores["qwk"], summary.seeds.get("all")
                lines += [
                    (summary.name, "paper", name, "all", each.value, seeds)
                    for name, each in scores.by_target.items()
                ]
                lines += [
                    (summary.name, "paper", "all", name, each.value, seeds)
                    for name, each in scores.by_trait.items()
                ]
            corpora += [board.selection.dataset] * (len(lines) - len(corpora))
        header = ["model", "source", "target", "trait", "qwk", "seeds"]
        if len(set(corpora)) < 2:
            return header, list(map(list, lines))
        return ["dataset", *header], [[corpus, *line] for corpus, line in zip(corpora, lines, strict=True)]


def leaderboard(
    selection: Selection = Selection(),
    *,
    metrics: str | Sequence[str] | None = None,
    anchors: int = DEFAULT_ANCHORS,
) -> Leaderboard:
    """Rank your own rows and the shipped ones, beside the published figures.

    Args:
        metrics: As for ``compare``. Rows are ranked by the first.
        anchors: The number of scored essays on the anchored track.
    """
    parts = results_by_corpus(selection)
    boards = (
        suite_boards(parts, selection, metrics, anchors)
        if parts[1:]
        else boards_of(parts[0], metrics, anchors)
    )
    selected = {
        row.first.experiment for results in parts for row in results.stored if results.is_selected(row)
    }
    return Leaderboard(boards, sorted(selected))


def suite_boards(
    parts: Sequence[Results], selection: Selection, metrics: str | Sequence[str] | None, anchors: int
) -> list[Board]:
    """The board of the mean over some corpora, and then the main board of each."""
    main = [_boards(results, metrics, anchors)[0] for results in parts]
    return [board_over_corpora(main, selection), *(board for board, _ in main)]


def boards_of(results: Results, metrics: str | Sequence[str] | None, anchors: int) -> list[Board]:
    """A board for each set of traits, the one of all traits first."""
    return [board for board, _ in _boards(results, metrics, anchors)]


def _boards(results: Results, metrics: str | Sequence[str] | None, anchors: int) -> list[tuple[Board, Panel]]:
    selection, rows = results.selection, results.current()
    names = chosen_metrics(metrics, selection)
    if selection.quick:
        log.warning("These are quick runs, so they are not ranked.")
    elif shortened := [row.name for row in rows if row.shortened]:
        log.warning("Left out, since they are shortened: %s.", first_few(shortened))
        rows = [row for row in rows if not row.shortened]
    groups = sorted(
        grouped(rows, lambda row: tuple(row.first.traits)), key=lambda group: group[0].first.traits
    )
    groups = [group for group in groups if set(selection.targets) <= set(group[0].first.targets)] or groups
    if not groups and (selection.quick or not published_table(selection).rows):
        if not results.stored:
            load_corpus(selection.dataset)  # Its error names a mistyped or missing corpus.
        quick = any(row.first.quick for row in results.stored) and not selection.quick
        hint = " Add --quick to see quick runs." if quick else ""
        raise AesbenchError(
            f"There are no finished runs on {selection.describe()} to rank.{hint} To make some: "
            f"{run_command(next(spec.name for spec in list_models() if spec.baseline), selection)}"
        )
    return [build_board(group, results, names, anchors) for group in groups or [[]]]
