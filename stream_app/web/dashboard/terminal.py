"""The dashboard as a live table in a terminal.

Every cell is a rich `Text`, so that nothing in a user's text is read as markup.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from time import localtime, monotonic, strftime, time

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream_app.errors import brief, printable
from stream_app.web.dashboard.dashboard import Dashboard
from stream_app.web.dashboard.panel import ErrorCurve, GraphPanel

_REDRAW_SECONDS = 0.25
_SCORE_COLUMNS = ["graph", "learner", "trials", "mistakes", "error", "rolling", "trend", "heard"]
_PREDICTION_COLUMNS = ["graph", "query", "vertex", "label", "basis", "confidence"]
_NUMBER_COLUMNS = {"trials", "mistakes", "error", "rolling", "query", "confidence"}
_MAX_PREDICTIONS = 4
_MAX_ALERTS = 2
_MAX_CAUSES = 2
_TABLE_HEADER_LINES = 3  # a blank line, the column names and a rule
_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 12


@contextmanager
def live_table(dashboard: Dashboard) -> Iterator[Callable[[], None]]:
    """Yield a function to call often, which keeps the table on the terminal up to date."""
    console = Console()
    live = Live(
        console=console,
        auto_refresh=False,
        get_renderable=lambda: render(dashboard, console.height - 1),
    )
    next_redraw_at = 0.0

    def redraw() -> None:
        nonlocal next_redraw_at
        if monotonic() >= next_redraw_at:
            live.refresh()
            next_redraw_at = monotonic() + _REDRAW_SECONDS

    with live:
        yield redraw


def render(dashboard: Dashboard, height: int) -> RenderableType:
    """Draw the most recently active graphs that fit in `height` lines, and the latest outputs."""
    heading = _heading(dashboard)
    if not dashboard.panels and not dashboard.rejections.all.count:
        return Group(*heading, *_no_output_note(dashboard.hint))

    all_panels = dashboard.panels_to_show()
    footer = _alert_lines(all_panels) + _rejection_lines(dashboard)
    # Two tables' headers, the predictions, and the line that counts the hidden graphs.
    reserved = 2 * _TABLE_HEADER_LINES + _MAX_PREDICTIONS + 1
    panels = _panels_that_fit(all_panels, height - len(heading) - len(footer) - reserved)

    score_rows = [row for panel in panels for row in _score_rows(panel)]
    body = [_table(_SCORE_COLUMNS, score_rows)]
    hidden = len(all_panels) - len(panels) + len(dashboard.evicted)
    if hidden:
        body.append(_line(f" and {hidden} more; choose with --graph", "dim"))
    prediction_rows = list(_prediction_rows(panels))
    if prediction_rows:
        body.append(_table(_PREDICTION_COLUMNS, prediction_rows))
    return Group(*heading, *body, *footer)


def _heading(dashboard: Dashboard) -> list[Text]:
    lines = [_line(f"spinestream watch: {dashboard.source}", "bold")]
    if dashboard.trouble:
        since = _since(dashboard.current_at)
        lines.append(_line(f"Stale{since}: {dashboard.trouble}", "red"))
    for name in dashboard.missing_graphs():
        lines.append(_line(f"Nothing has come from a graph named {brief(name)}.", "yellow"))
    return lines


def _no_output_note(hint: str | None) -> list[Text]:
    lines = [_line("No output yet.", "dim")]
    if hint:
        lines.append(_line("With a worker running, try:", "dim"))
        lines.append(Text(printable(hint)))  # wrapped and not cut, so that it can be copied
    return lines


def _panels_that_fit(panels: list[GraphPanel], height: int) -> list[GraphPanel]:
    """The first panels whose rows fit, and at least one, sorted by name."""
    chosen: list[GraphPanel] = []
    rows = 0
    for panel in panels:
        rows += max(1, len(panel.curves))
        if rows > height and chosen:
            break
        chosen.append(panel)
    return sorted(chosen, key=lambda panel: panel.name)


def _score_rows(panel: GraphPanel) -> Iterator[list[str]]:
    """One row for each learner. Only the first has the graph's name and age."""
    age = _time_ago(panel.last_output_at)
    if not panel.curves:
        yield [panel.name, "-", "", "", "", "", "", age]
    errors = [point.rolling_error for curve in panel.curves.values() for point in curve.points]
    highest_error = max(errors, default=0) or 1
    for index, curve in enumerate(panel.curves.values()):
        totals = curve.totals
        yield [
            panel.name if index == 0 else "",
            totals.learner,
            f"{totals.trials:,}",
            f"{totals.mistakes:,}",
            _percentage(totals.mistakes, totals.trials),
            _percentage(totals.window_mistakes, totals.window_trials),
            _sparkline(curve, highest_error),
            age if index == 0 else "",
        ]


def _prediction_rows(panels: list[GraphPanel]) -> Iterator[list[str]]:
    """The latest predictions, shared equally among the graphs that have any."""
    with_predictions = [panel for panel in panels if panel.predictions][:_MAX_PREDICTIONS]
    for panel in with_predictions:
        share = _MAX_PREDICTIONS // len(with_predictions)
        for _, prediction in islice(panel.predictions, share):
            yield [
                panel.name,
                f"{prediction.seq:,}",
                prediction.vertex,
                "-" if prediction.label is None else prediction.label,
                prediction.basis,
                "-" if prediction.confidence is None else f"{prediction.confidence:.2f}",
            ]


def _alert_lines(panels: list[GraphPanel]) -> list[Text]:
    alerts = [timed for panel in panels for timed in islice(panel.alerts, _MAX_ALERTS)]
    if not alerts:
        return []
    alerts.sort(key=lambda timed: timed[0], reverse=True)
    lines = [Text()]
    for at, alert in alerts[:_MAX_ALERTS]:
        subject = f"{brief(alert.vertex)} in {brief(alert.graph)}"
        lines.append(_line(f" alert {_time_ago(at)}: {subject} scores {alert.score:.2f}", "red"))
    return lines


def _rejection_lines(dashboard: Dashboard) -> list[Text]:
    rejections = dashboard.rejections.all
    if not rejections.count:
        return []
    since = _since(dashboard.rejections.since)
    lines = [Text(), _line(f" {rejections.count:,} rejected{since}", "bold yellow")]
    for group in islice(reversed(rejections.groups.values()), _MAX_CAUSES):
        example = group.latest[0]
        lines.append(_line(f" {group.count:,} like: {example.reason} ({example.where})", "yellow"))
    return lines


def _since(at: float | None) -> str:
    return strftime(" since %Y-%m-%d %H:%M:%S", localtime(at)) if at else ""


def _time_ago(at: float) -> str:
    seconds = max(0, time() - at)
    for unit, unit_seconds in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= unit_seconds:
            return f"{int(seconds // unit_seconds)} {unit} ago"
    return f"{int(seconds)} s ago"


def _percentage(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def _sparkline(curve: ErrorCurve, highest_error: float) -> str:
    """The rolling error at evenly spaced points, ending with the latest."""
    width = min(_SPARKLINE_WIDTH, len(curve.points))
    bars = []
    for step in range(1, width + 1):
        point = curve.points[step * len(curve.points) // width - 1]
        level = round(point.rolling_error / highest_error * (len(_SPARKLINE_BARS) - 1))
        bars.append(_SPARKLINE_BARS[level])
    return "".join(bars)


def _table(columns: Collection[str], rows: list[list[str]]) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for name in columns:
        table.add_column(
            name, justify="right" if name in _NUMBER_COLUMNS else "left", no_wrap=True, max_width=20
        )
    for row in rows:
        table.add_row(*(Text(brief(cell)) for cell in row))
    return Group(Text(), table)


def _line(text: str, style: str) -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")
