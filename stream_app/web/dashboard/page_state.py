"""The dashboard as the JSON that the page fetches from `/state` and draws.

A graph's `key` is its whole name, which the page links to. Its `name` is shortened for display.
A `since` is the time from which a list misses nothing, or 0 if that is always.
"""

import time
from collections.abc import Set
from itertools import islice
from typing import Any

from stream_app.errors import brief
from stream_app.web.dashboard.dashboard import Dashboard
from stream_app.web.dashboard.panel import GraphPanel
from stream_app.web.dashboard.rejections import RejectionLog, Rejections

_MAX_UNLISTED = 20
_MAX_ANSWERS = 12


def describe(
    dashboard: Dashboard, name: str | None, rejections: Rejections | None = None
) -> dict[str, Any]:
    """List the graphs, and describe the one named, or with no name the most recently active.

    `rejections` are shown in place of the dashboard's own.
    """
    rejections = rejections or dashboard.rejections
    if name is None:
        name = dashboard.default_graph()
    graph = None
    if name in dashboard.panels:
        graph = _describe_graph(dashboard.panels[name], rejections, dashboard.since)
    listed = {panel.name for panel in dashboard.graphs()}
    strays = _stray_rejections(rejections, listed | {name} if graph else listed)
    return {
        "source": dashboard.source,
        "trouble": dashboard.trouble,
        "current_at": dashboard.current_at,
        "hint": dashboard.hint,
        "now": time.time(),
        "graphs": [{"key": key, "name": brief(key)} for key in sorted(listed)],
        "graph": graph,
        "deleted": name is not None and dashboard.was_deleted(name),
        "evicted": name in dashboard.evicted,
        "unlisted": len(dashboard.evicted),
        "unheard": dashboard.missing_graphs(),
        "empty": sorted(dashboard.panels.keys() - listed)[:_MAX_UNLISTED],
        "rejections": {
            "count": rejections.all.count,
            "latest": list(rejections.all.latest),
            "since": rejections.since,
        },
        "strays": strays[:_MAX_UNLISTED],
        "more_strays": sum(stray["count"] for stray in strays[_MAX_UNLISTED:]),
    }


def _describe_graph(
    panel: GraphPanel, rejections: Rejections, since: dict[str, float]
) -> dict[str, Any]:
    curves = [
        {
            "totals": curve.totals,
            "classes": len(curve.totals.classes),
            "points": curve.points,
            "missed": panel.trials_missed(learner),
        }
        for learner, curve in panel.curves.items()
    ]
    answers = [
        (answer.seq, answer.vertex, answer.label, answer.basis, answer.confidence)
        for _, answer in islice(panel.predictions, _MAX_ANSWERS)
    ]
    return {
        "key": panel.name,
        "name": brief(panel.name),
        "applied": panel.applied,
        "heard": panel.last_output_at,
        "began": panel.began,
        "since": {name: max(at, panel.since) for name, at in since.items()},
        "size": panel.size,
        "served": panel.served_learner,
        "best": panel.best_learner(),
        "curves": curves,
        "answers": answers,
        "predictions": list(panel.predictions),
        "alerts": list(panel.alerts),
        "ranking": panel.rankings.newest(),
        "suggestions": panel.suggestions.newest(),
        "spines": [spine for _, spine in panel.spines],
        "updates": panel.spine_updates,
        "rejections": _describe_rejections(rejections, panel.name),
    }


def _stray_rejections(rejections: Rejections, shown: Set[str | None]) -> list[dict[str, Any]]:
    """The rejections that name no graph, and then those of graphs not shown, the latest first."""
    names = [name for name in reversed(rejections.by_graph) if name not in shown]
    names.sort(key=lambda name: name is not None)
    return [{"graph": name, **_describe_rejections(rejections, name)} for name in names]


def _describe_rejections(rejections: Rejections, graph: str | None) -> dict[str, Any]:
    log = rejections.by_graph.get(graph) or RejectionLog()
    groups = sorted(log.groups.values(), key=lambda group: (-group.count, group.cause))
    causes = [
        {"cause": group.cause, "count": group.count, "latest": list(group.latest)}
        for group in groups
    ]
    return {
        "count": log.count,
        "latest": list(log.latest),
        "causes": causes,
        "of_other_causes": log.count - sum(group.count for group in groups),
        "since": rejections.counted_since(graph),
    }
