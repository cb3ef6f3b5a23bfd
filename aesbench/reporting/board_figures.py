"""A board as SVG figures. Templates give the same bytes on every machine."""

import math

from aesbench.evaluation.boards import Board
from aesbench.reporting.boards import rows_by_device
from aesbench.reporting.templates import fill

_TIMES = {0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h"}


def headline_figure(board: Board) -> str:
    """Bars of mean QWK, with published figures as marks."""
    measured = {
        summary.name: summary.headline()
        for summary in board.rows
        if summary.name in board.ranks and not summary.chosen
    }
    published = {
        summary.name: summary.headline()
        for summary in board.published
        if "[" not in summary.name and summary.headline() is not None
    }
    bars = [(name, measured.get(name), published.get(name)) for name in measured | published]
    bars.sort(key=lambda bar: -((bar[2] if bar[1] is None else bar[1]) or 0))
    top = max(value or 0 for bar in bars for value in bar[1:])
    return fill("headline.svg", title=board.title, bars=bars, tenths=int(top * 10) + 1)


def cost_figure(board: Board) -> str:
    """Mean QWK against time on a log scale, for the timed rows that beat chance. Empty if there are none."""
    devices = rows_by_device(board)
    usual = next(iter(devices), "")
    points = sorted(
        (board.ranks[each.name], each.name, qwk, _place(each.seconds[device]), device == usual)
        for device, rows in devices.items()
        for each in rows
        if each.name in board.ranks and not each.chosen and (qwk := each.headline() or 0) > 0
    )
    if not points:
        return ""
    lowest, highest = (int(point[2] * 10) for point in (points[-1], points[0]))
    ticks = [(_place(seconds), label) for seconds, label in _TIMES.items()]
    tenths = range(lowest, highest + 2)
    return fill("cost.svg", title=board.title, hardware=usual, points=points, ticks=ticks, tenths=tenths)


def _place(seconds: float) -> float:
    """From 0 at the axis's shortest time to 1 at its longest. Times beyond them are put at the ends."""
    shortest, longest = min(_TIMES), max(_TIMES)
    return math.log(min(max(seconds, shortest), longest) / shortest, longest / shortest)
