"""Trials as a graph grows, and while it changes."""

import random
from functools import partial

from benchmarks.graphs import applying, hub_heavy, in_regions, loaded, real, trial_microseconds, trials
from benchmarks.measure import DATA, in_turn, ratio
from stream_app.events import Edge, Event, GraphUpdate
from stream_app.formats.datasets import read_dataset
from stream_app.graph import generators
from stream_app.graph.edges import Dataset

ROUNDS = 100_000


def rounds(roads: Dataset, removals: bool) -> list[Event]:
    """A new vertex joined to both ends of a road, its query and its label; and perhaps every 100th, a road less."""
    draw, edges, labels, events = random.Random(0), roads.edges, dict(roads.labels), []

    def road() -> tuple[str, str]:
        at = draw.randrange(len(edges.sources))
        return edges.ids[edges.sources[at]], edges.ids[edges.targets[at]]

    for number in range(ROUNDS):
        vertex, (a, b) = f"new {number}", road()
        events += [GraphUpdate([Edge(vertex, a), Edge(vertex, b)]), *trials([(vertex, labels[a])])]
        if removals and number % 100 == 0:
            events.append(GraphUpdate(remove_edges=[Edge(*road())]))
    return events


def microseconds(roads: Dataset, learners: tuple[str, ...], events: list[Event]) -> float:
    engine = loaded(roads, *learners)
    applying(engine, trials(roads.labels[:10_000]))
    return applying(engine, events) / ROUNDS * 1e6


def run() -> None:
    florida = read_dataset(DATA / "raw" / "FLA.gr.xz").edges
    pairs = {
        "FLA, to a grid": (in_regions(florida, 20, 200_000), generators.grid(100, 100, 20)),
        "hub-heavy": (hub_heavy(1_000_000, 200_000), hub_heavy(10_000, 10_000)),
    }
    for name, (large, small) in pairs.items():
        fifth = Dataset(small.edges, small.labels[:2000])
        times = in_turn(3, *(partial(trial_microseconds, dataset, "auto") for dataset in (large, fifth)))
        ratio(f"auto at 1,000,000 vertices, to 10,000, on a fifth of each ({name})", *times, "µs", at_most=3)

    roads = real("road_newyork")
    streams = trials(roads.labels[10_000 : 10_000 + ROUNDS]), rounds(roads, False), rounds(roads, True)
    for learners in (("spine",), ("auto", "spine")):
        still, growing, losing = in_turn(3, *(partial(microseconds, roads, learners, events) for events in streams))
        ratio(
            f"a new vertex and its trial, to a trial, with {' and '.join(learners)}", growing, still, "µs", at_most=10
        )
        ratio("the same with an edge removed every 100 rounds", losing, still, "µs", at_most=20)
