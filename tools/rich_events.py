"""Seeded streams that use features, time, rankings and reasons too, under each group of settings."""

import random
from collections.abc import Iterator

from msgspec.structs import replace

from stream_app.events import DEFAULT_GRAPH, Configure, Features, GraphEvent, Link, Query, Rank, Rebuild, Suggest
from stream_app.replay.random_events import random_events

SETTINGS = {
    "features": {"positive": "red", "alert_above": 0.6},
    "changing": {"labelling": "changing", "positive": "red", "edge_lifetime": 400, "repeated_edges": "sum"},
    "positives": {"labelling": "positive-only", "positive": "red", "alert_above": 0.7},
    "linked": {"link": Link(knn=3), "positive": "red", "edge_lifetime": 900},
}


def rich_events(
    kind: str, seed: int, count: int, vertices: int = 24, graph: str = DEFAULT_GRAPH
) -> Iterator[GraphEvent]:
    """A configure event, and then about so many others, none of which is refused. Some come late."""
    draw = random.Random(seed)
    yield Configure(["auto", "specialists" if kind == "changing" else "spine"], graph=graph, **SETTINGS[kind])
    for number, event in enumerate(random_events(seed, count, vertices, graph)):
        time = 1_700_000_000 + number - draw.choice((0, 0, 0, 30))
        if type(event) is Query:
            event = replace(event, scored=draw.random() < 0.9, explain=draw.random() < 0.1)
        yield event if type(event) is Rebuild else replace(event, time=time)
        if (chance := draw.random()) < 0.2:
            vertex = draw.randrange(vertices)
            values = {"x": vertex / vertices + draw.gauss(0, 0.3), "y": draw.random(), "kind": draw.choice("pq")}
            values[f"word {draw.randrange(12)}"] = draw.choice((1.0, None))
            yield Features(f"v{vertex}", values, time, graph=graph)
        elif chance < 0.205:
            yield draw.choice((Rank(5, graph=graph), Suggest(3, graph=graph)))
