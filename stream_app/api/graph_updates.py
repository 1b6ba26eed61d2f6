"""Split a change of the graph whose new edges each have a time of their own."""

from itertools import groupby

from msgspec.structs import replace

from stream_app.events import GraphUpdate
from stream_app.graph.arrays import Floats


def in_time_order(update: GraphUpdate, times: Floats) -> list[GraphUpdate]:
    """An update for each of the edges' `times`. The first also makes all the other changes.

    If the update has a time itself, a last and empty one takes the clock there.
    """
    if not len(times):
        return [update]
    updates: list[GraphUpdate] = []
    for time, rows in groupby(times.argsort(kind="stable").tolist(), key=times.item):
        others = GraphUpdate(graph=update.graph) if updates else update
        edges = [update.add_edges[row] for row in rows]
        updates.append(replace(others, add_edges=edges, time=time))
    if update.time is not None:
        updates.append(GraphUpdate(time=update.time, graph=update.graph))
    return updates
