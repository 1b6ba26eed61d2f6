"""Many edges that expire in one event: all of one hub, against as many spread over many."""

from functools import partial

import numpy as np

from benchmarks.measure import interleaved_medians, least_seconds, print_ratio
from stream_app.engine import Engine
from stream_app.events import DEFAULT_GRAPH, Configure, Label, Query
from stream_app.graph.edges import EdgeList, Load, unit_weights

EDGES = 100_000
HUBS = 5000
LIFETIME = 40.0  # seconds; so short that the clock believes a step of that length


def spokes(count: int, hubs: int, name: str) -> Load:
    ids = [f"{name} {number}" for number in range(hubs + count)]
    users = np.arange(count, dtype=np.int32)
    return Load(DEFAULT_GRAPH, EdgeList(ids, users % hubs, hubs + users, unit_weights(count)))


def expiry_seconds(hubs: int, lasting_edges: int) -> float:
    """The time of the query that the edges expire before. Other edges came later, and last."""
    engine = Engine()
    engine.apply(Configure(edge_lifetime=LIFETIME))
    engine.apply(Query("none", time=0.0))
    engine.apply(spokes(EDGES, hubs, "early"))
    engine.apply(Label("early 0", "fraud", time=LIFETIME / 2))
    if lasting_edges:
        engine.apply(spokes(lasting_edges, HUBS, "late"))
    seconds = least_seconds(lambda: engine.apply(Query("early 0", time=LIFETIME + 1)))
    assert engine.graphs[DEFAULT_GRAPH].graph.edges == lasting_edges
    return seconds


def run() -> None:
    for where, lasting_edges in ("alone", 0), ("in a graph so large that it is patched", 10**6):
        one, many = (partial(expiry_seconds, hubs, lasting_edges) for hubs in (1, HUBS))
        what = f"{EDGES:,} edges of one hub expire, to those of {HUBS:,} hubs, {where}"
        print_ratio(what, *interleaved_medians(3, one, many), "s", at_most=1)
