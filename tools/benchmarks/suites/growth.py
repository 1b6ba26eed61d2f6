"""Trials as a graph grows, and while it changes."""

import random
from functools import partial

from benchmarks.graphs import (
    florida_roads,
    hub_heavy,
    in_regions,
    loaded_engine,
    real,
    seconds_to_apply,
    trial_microseconds,
    trials,
)
from benchmarks.measure import interleaved_medians, print_ratio
from stream_app.events import Edge, Event, GraphUpdate
from stream_app.graph import generators
from stream_app.graph.edges import Dataset

ROUNDS = 100_000


def rounds(roads: Dataset, removals: bool) -> list[Event]:
    """In each round, a new vertex joins both ends of a random road and has a trial.

    With `removals`, every 100th round also removes a road.
    """
    draw = random.Random(0)
    edges = roads.edges
    labels = dict(roads.labels)
    events = []

    def random_road() -> tuple[str, str]:
        index = draw.randrange(len(edges.sources))
        return edges.ids[edges.sources[index]], edges.ids[edges.targets[index]]

    for number in range(ROUNDS):
        vertex = f"new {number}"
        source, target = random_road()
        events.append(GraphUpdate([Edge(vertex, source), Edge(vertex, target)]))
        events += trials([(vertex, labels[source])])
        if removals and number % 100 == 0:
            events.append(GraphUpdate(remove_edges=[Edge(*random_road())]))
    return events


def round_microseconds(roads: Dataset, learners: tuple[str, ...], events: list[Event]) -> float:
    engine = loaded_engine(roads, *learners)
    seconds_to_apply(engine, trials(roads.labels[:10_000]))
    return seconds_to_apply(engine, events) / ROUNDS * 1e6


def large_against_small(name: str, large: Dataset, small: Dataset) -> None:
    fifth_of_small = Dataset(small.edges, small.labels[:2000])
    times = interleaved_medians(
        3,
        partial(trial_microseconds, large, "auto"),
        partial(trial_microseconds, fifth_of_small, "auto"),
    )
    what = f"auto at 1,000,000 vertices, to 10,000, on a fifth of each ({name})"
    print_ratio(what, *times, "µs", at_most=3)


def while_changing() -> None:
    roads = real("road_newyork")
    streams = (
        trials(roads.labels[10_000 : 10_000 + ROUNDS]),
        rounds(roads, removals=False),
        rounds(roads, removals=True),
    )
    for learners in (("spine",), ("auto", "spine")):
        timers = [partial(round_microseconds, roads, learners, events) for events in streams]
        fixed, growing, with_removals = interleaved_medians(3, *timers)
        what = f"a new vertex and its trial, to a trial, with {' and '.join(learners)}"
        print_ratio(what, growing, fixed, "µs", at_most=10)
        print_ratio(
            "  with an edge removed every 100 rounds", with_removals, fixed, "µs", at_most=20
        )


def run() -> None:
    florida = in_regions(florida_roads(), 20, 200_000)
    large_against_small("FLA, to a grid", florida, generators.grid(100, 100, 20))
    large_against_small("hub-heavy", hub_heavy(1_000_000, 200_000), hub_heavy(10_000, 10_000))
    while_changing()
