"""The board in a terminal. Every cell is a `Text`, so that nothing in it is read as markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream_app.errors import printable
from stream_app.events import Output
from stream_app.monitor.board import Board, Curve, Panel

_BARS = "▁▂▃▄▅▆▇█"
_TREND = 12
_RECENT = 4
_REDRAW_SECONDS = 0.25


@contextmanager
def live_table(board: Board) -> Iterator[Callable[[list[Output]], None]]:
    """Yield a function that adds outputs to the board and keeps the table on the terminal up to date."""
    console, due = Console(), 0.0

    def show(outputs: list[Output]) -> None:
        nonlocal due
        board.extend(outputs)
        if monotonic() >= due:
            live.refresh()
            due = monotonic() + _REDRAW_SECONDS

    with Live(console=console, auto_refresh=False, get_renderable=lambda: render(board, console.height - 1)) as live:
        yield show


def render(board: Board, height: int) -> RenderableType:
    """Draw the graphs heard from most recently that fit in `height` lines, with the latest answers and rejections."""
    parts: list[RenderableType] = [_line(f"spinestream watch: {board.source}", "bold")]
    if board.trouble:
        parts.append(_line(printable(board.trouble), "red"))
    if not board.panels and not board.rejections.count:
        return Group(*parts, _line("No output yet. Feed a worker with `spinestream send`.", "dim"))
    rejected = list(board.rejections.latest)[:2]
    panels = _fitting(board, height - len(parts) - 4 - (_RECENT + 3) - (len(rejected) + 2 if rejected else 0))
    header = ["graph", "learner", "trials", "mistakes", "error", "rolling", "trend"]
    parts.append(_table(header, [row for panel in panels for row in _scores(panel)], numbers=range(2, 6)))
    if hidden := len(board.panels) - len(panels):
        parts.append(_line(f" and {hidden} more; choose with --graph", "dim"))
    if answers := list(_answers(panels)):
        parts.append(_table(["graph", "query", "vertex", "label", "basis", "confidence"], answers, numbers=(1, 5)))
    if rejected:
        parts += [Text(), _line(f" {board.rejections.count:,} rejected", "bold yellow")]
        parts += [_line(f" {event.reason} ({event.where})", "yellow") for event in rejected]
    return Group(*parts)


def _fitting(board: Board, lines: int) -> list[Panel]:
    panels: list[Panel] = []
    for panel in reversed(board.panels.values()):
        lines -= max(1, len(panel.curves))
        if lines < 0 and panels:
            break
        panels.append(panel)
    return sorted(panels, key=lambda panel: panel.name)


def _scores(panel: Panel) -> Iterator[list[str]]:
    if not panel.curves:
        yield [panel.name, "-"]
    top = max((point.rolling for curve in panel.curves.values() for point in curve.points), default=0)
    for place, curve in enumerate(panel.curves.values()):
        totals = curve.totals
        yield [
            "" if place else panel.name,
            totals.learner,
            f"{totals.trials:,}",
            f"{totals.mistakes:,}",
            _share(totals.mistakes, totals.trials),
            _share(totals.window_mistakes, totals.window_trials),
            _trend(curve, top or 1),
        ]


def _answers(panels: list[Panel]) -> Iterator[list[str]]:
    answered = [panel for panel in panels if panel.answers][:_RECENT]
    for panel in answered:
        for seq, vertex, label, basis, confidence in list(panel.answers)[: _RECENT // len(answered)]:
            sure = "-" if confidence is None else f"{confidence:.2f}"
            yield [panel.name, f"{seq:,}", vertex, "-" if label is None else label, basis, sure]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def _trend(curve: Curve, top: float) -> str:
    count = min(_TREND, len(curve.points))
    points = (curve.points[(step + 1) * len(curve.points) // count - 1] for step in range(count))
    return "".join(_BARS[round(point.rolling / top * (len(_BARS) - 1))] for point in points)


def _table(header: list[str], rows: list[list[str]], numbers: Sequence[int]) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place in numbers else "left", no_wrap=True, max_width=20)
    for row in rows:
        table.add_row(*map(Text, row))
    return Group(Text(), table)


def _line(text: str, style: str) -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")
