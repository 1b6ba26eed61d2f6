"""The board in a terminal. Every cell is a `Text`, so that nothing in it is read as markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from time import monotonic, time

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream_app.errors import brief, printable
from stream_app.monitor.board import Board
from stream_app.monitor.panel import Curve, Panel

_BARS = "▁▂▃▄▅▆▇█"
_TREND = 12
_RECENT = 4
_REDRAW_SECONDS = 0.25


@contextmanager
def live_table(board: Board) -> Iterator[Callable[[], None]]:
    """Yield a function to call often, which keeps the table on the terminal up to date."""
    console, due = Console(), 0.0

    def redraw() -> None:
        nonlocal due
        if monotonic() >= due:
            live.refresh()
            due = monotonic() + _REDRAW_SECONDS

    with Live(console=console, auto_refresh=False, get_renderable=lambda: render(board, console.height - 1)) as live:
        yield redraw


def render(board: Board, height: int) -> RenderableType:
    """Draw the graphs heard from most recently that fit in `height` lines, with the latest answers and rejections."""
    parts: list[RenderableType] = [_line(f"spinestream watch: {board.source}", "bold")]
    if board.trouble:
        parts.append(_line(f"Stale: {board.trouble}", "red"))
    parts += [_line(f"Nothing has come from a graph named {brief(name)}.", "yellow") for name in board.unheard()]
    if not board.panels and not board.rejections.count:
        hint = [_line("With a worker running, try:", "dim"), Text(printable(board.hint))] if board.hint else []
        return Group(*parts, _line("No output yet.", "dim"), *hint)
    graphs = board.graphs() or list(board.panels.values())
    notes = _alerts(graphs) + _rejections(board)
    panels = _fitting(graphs, height - len(parts) - 4 - (_RECENT + 3) - len(notes))
    header = ["graph", "learner", "trials", "mistakes", "error", "rolling", "trend", "heard"]
    parts.append(_table(header, [row for panel in panels for row in _scores(panel)], numbers=range(2, 6)))
    if hidden := len(graphs) - len(panels):
        parts.append(_line(f" and {hidden} more; choose with --graph", "dim"))
    if answers := list(_answers(panels)):
        parts.append(_table(["graph", "query", "vertex", "label", "basis", "confidence"], answers, numbers=(1, 5)))
    return Group(*parts, *notes)


def _fitting(graphs: list[Panel], lines: int) -> list[Panel]:
    panels: list[Panel] = []
    for panel in graphs:
        lines -= max(1, len(panel.curves))
        if lines < 0 and panels:
            break
        panels.append(panel)
    return sorted(panels, key=lambda panel: panel.name)


def _scores(panel: Panel) -> Iterator[list[str]]:
    if not panel.curves:
        yield [panel.name, "-", *[""] * 5, _ago(panel.heard)]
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
            "" if place else _ago(panel.heard),
        ]


def _answers(panels: list[Panel]) -> Iterator[list[str]]:
    answered = [panel for panel in panels if panel.predictions][:_RECENT]
    for panel in answered:
        for _, answer in islice(panel.predictions, _RECENT // len(answered)):
            sure = "-" if answer.confidence is None else f"{answer.confidence:.2f}"
            label = "-" if answer.label is None else answer.label
            yield [panel.name, f"{answer.seq:,}", answer.vertex, label, answer.basis, sure]


def _alerts(panels: list[Panel]) -> list[Text]:
    latest = sorted((row for panel in panels for row in islice(panel.alerts, 2)), key=lambda row: -row[0])[:2]
    lines = [f" alert {_ago(at)}: {brief(a.vertex)} in {brief(a.graph)} scores {a.score:.2f}" for at, a in latest]
    return [Text(), *(_line(line, "red") for line in lines)] if lines else []


def _rejections(board: Board) -> list[Text]:
    latest = islice(reversed(board.rejections.causes.values()), 2)
    lines = [f" {cause.count:,} like: {cause.latest[0].reason} ({cause.latest[0].where})" for cause in latest]
    heading = _line(f" {board.rejections.count:,} rejected", "bold yellow")
    return [Text(), heading, *(_line(line, "yellow") for line in lines)] if lines else []


def _ago(at: float) -> str:
    seconds = max(0, time() - at)
    length, unit = next((pair for pair in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0]), (1, "s"))
    return f"{seconds // length:.0f} {unit} ago"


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
        table.add_row(*(Text(brief(cell)) for cell in row))
    return Group(Text(), table)


def _line(text: str, style: str) -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")
