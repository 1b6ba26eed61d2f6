"""What a list of interactions makes of a graph, worked out afresh from the whole list.

Every time is believed, and the list may be out of order.
"""

from collections import defaultdict
from math import exp, floor, inf

from stream_app.graph.activity_rows import SPANS
from stream_app.graph.adjacency import NO_WEIGHT


def edges(events, lifetime=inf, summed=False):
    """The weight of each edge, by its ends in order."""
    now = max(event.time for event in events)
    given = defaultdict(list)
    for event in events:
        if event.source_id != event.target_id and event.time > now - lifetime:
            given[tuple(sorted([event.source_id, event.target_id]))].append(max(event.weight, 0))
    combine = sum if summed else max
    return {ends: combine(weights) or NO_WEIGHT for ends, weights in given.items()}


def activity(events, lifetime=inf):
    """The figures of each (vertex, relation, direction).

    Interactions in one quarter of a lifetime count until the last of them is a lifetime old.
    """
    groups = defaultdict(list)
    now = -inf
    for event in events:
        now = max(now, event.time)
        quarter = floor(event.time / (lifetime / 4))
        if event.time > now - lifetime:
            for vertex, direction in ((event.source_id, "sent"), (event.target_id, "received")):
                key = vertex, event.relation or "", direction, quarter
                if not is_alive(groups[key], now, lifetime):
                    groups[key] = []
                groups[key].append(event)

    counted = defaultdict(list)
    for key, group in groups.items():
        if is_alive(group, now, lifetime):
            counted[key[:3]] += group
    return {key: figures(group, now) for key, group in counted.items()}


def is_alive(group, now, lifetime):
    return any(event.time > now - lifetime for event in group)


def figures(group, now):
    times = [event.time for event in group]
    found = {"count": len(group), "first": min(times), "last": max(times)}
    for span in SPANS:
        found[f"recent {span}"] = sum(exp((time - now) / span) for time in times)
    for name in {name for event in group for name in event.features}:
        values = [event.features[name] for event in group if event.features.get(name) is not None]
        if values:
            found[f"{name} values"] = len(values)
            found[f"{name} total"] = sum(values)
            found[f"{name} least"] = min(values)
            found[f"{name} greatest"] = max(values)
    return found
