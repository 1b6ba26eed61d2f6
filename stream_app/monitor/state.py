"""The board as the JSON that the page draws. Names are given whole, since the page links to them."""

import time
from itertools import islice
from typing import Any

from stream_app.errors import brief
from stream_app.monitor.board import Board
from stream_app.monitor.panel import Panel, Recent
from stream_app.monitor.rejections import Rejections

_MAX_STRAYS = 20


def describe(board: Board, name: str | None) -> dict[str, Any]:
    """List the graphs, and describe the one named, or with no name the one heard from last."""
    graphs = board.graphs()
    if name is None and (panels := graphs or list(board.panels.values())):
        name = panels[0].name
    chosen = None if name is None else board.panels.get(name)
    listed = {panel.name for panel in graphs}
    strays = (other for other in reversed(board.rejections_of) if other not in listed)
    return {
        "source": board.source,
        "trouble": board.trouble,
        "hint": board.hint,
        "now": time.time(),
        "graphs": [{"key": other, "name": brief(other)} for other in sorted(listed)],
        "graph": chosen and _graph(chosen, board.rejections_of.get(chosen.name) or Rejections()),
        "deleted": name is not None and board.was_deleted(name),
        "unheard": board.unheard(),
        "empty": sorted(board.panels.keys() - listed)[:_MAX_STRAYS],
        "rejections": {"count": board.rejections.count, "latest": list(board.rejections.latest)},
        "strays": [{"graph": other, **_listed(board.rejections_of[other])} for other in islice(strays, _MAX_STRAYS)],
    }


def _graph(panel: Panel, rejections: Rejections) -> dict[str, Any]:
    return {
        "key": panel.name,
        "name": brief(panel.name),
        "applied": panel.applied,
        "heard": panel.heard,
        "size": panel.size,
        "served": panel.served,
        "curves": [
            {"totals": curve.totals, "classes": len(curve.totals.classes), "points": curve.points}
            for curve in panel.curves.values()
        ],
        "answers": [(p.seq, p.vertex, p.label, p.basis, p.confidence) for _, p in islice(panel.predictions, 12)],
        "predictions": list(panel.predictions),
        "alerts": list(panel.alerts),
        "ranking": _latest(panel.rankings),
        "suggestions": _latest(panel.suggestions),
        "spines": [spine for _, spine in panel.spines],
        "updates": panel.updates,
        "rejections": _listed(rejections),
    }


def _latest(recent: Recent[Any]) -> object:
    return next(iter(recent), None)


def _listed(rejections: Rejections) -> dict[str, Any]:
    causes = [{**vars(cause), "latest": list(cause.latest)} for cause in rejections.causes.values()]
    causes.sort(key=lambda cause: (-cause["count"], cause["cause"]))
    return {"count": rejections.count, "latest": list(rejections.latest), "causes": causes}
