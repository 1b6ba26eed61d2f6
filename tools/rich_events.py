"""Seeded random streams with features, times, interactions, rankings and reasons."""

import random
from collections.abc import Iterator

from msgspec.structs import replace

from stream_app.evaluation.random_events import random_events
from stream_app.events import (
    DEFAULT_GRAPH,
    Configure,
    Features,
    GraphEvent,
    Interaction,
    Link,
    Query,
    Rank,
    Rebuild,
    Suggest,
)

SETTINGS = {
    "features": {"positive": "red", "alert_above": 0.6},
    "changing": {
        "labelling": "changing",
        "positive": "red",
        "edge_lifetime": 400,
        "repeated_edges": "sum",
    },
    "positives": {"labelling": "positive-only", "positive": "red", "alert_above": 0.7},
    "linked": {"link": Link(knn=3), "positive": "red", "edge_lifetime": 900},
    "payments": {"positive": "red", "alert_above": 0.6, "edge_lifetime": 120},
    "messages": {"labelling": "fixed", "positive": "red", "repeated_edges": "sum"},
}
_WITH_INTERACTIONS = "payments", "messages"
_YEAR = 365 * 86_400


def rich_events(
    kind: str, seed: int, count: int, vertices: int = 24, graph: str = DEFAULT_GRAPH
) -> Iterator[GraphEvent]:
    """A configure event with `SETTINGS[kind]`, and then about `count` events that are all valid.

    One in four is dated 30 seconds late, and a few interactions a year ahead.
    """
    draw = random.Random(seed)
    second_learner = "specialists" if kind == "changing" else "spine"
    yield Configure(["auto", second_learner], graph=graph, **SETTINGS[kind])
    for number, event in enumerate(random_events(seed, count, vertices, graph)):
        time = 1_700_000_000 + number - draw.choice((0, 0, 0, 30))
        if type(event) is Query:
            event = replace(event, scored=draw.random() < 0.9, explain=draw.random() < 0.1)
        yield event if type(event) is Rebuild else replace(event, time=time)
        if kind in _WITH_INTERACTIONS and draw.random() < 0.5:
            yield _interaction(draw, vertices, time, graph)
        chance = draw.random()
        if chance < 0.2:
            vertex = draw.randrange(vertices)
            values = {
                "x": vertex / vertices + draw.gauss(0, 0.3),
                "y": draw.random(),
                "kind": draw.choice("pq"),
            }
            values[f"word {draw.randrange(12)}"] = draw.choice((1.0, None))
            yield Features(f"v{vertex}", values, time, graph=graph)
        elif chance < 0.205:
            yield draw.choice((Rank(5, graph=graph), Suggest(3, graph=graph)))


def _interaction(draw: random.Random, vertices: int, time: int, graph: str) -> Interaction:
    """A payment, which may be a refund or a loop, or else the use of a device."""
    source = f"v{draw.randrange(vertices)}"
    dated = draw.choices((time, None, time + _YEAR), (45, 4, 1))[0]
    if draw.random() < 0.2:
        device = str(draw.randrange(4))
        return Interaction(source, device, target_kind="device", time=dated, graph=graph)
    return Interaction(
        source,
        f"v{draw.randrange(vertices)}",
        relation=draw.choice(("pays", "pays", "invites")),
        features={"amount": draw.choice((round(draw.gauss(50, 40), 2), None))},
        weight=draw.choice((1.0, 1.0, 2.5, 0.1, 0.0, -3.0)),
        time=dated,
        graph=graph,
    )
