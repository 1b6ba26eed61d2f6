"""The edges and the activity that interactions give, streamed or loaded, against an oracle."""

import random
from math import inf

import numpy as np
import pytest
from msgspec.structs import replace

from driving import Driven
from oracles import activity as oracle
from stream_app.engine import snapshot
from stream_app.engine.clock import Clock, Stamp
from stream_app.errors import EventError
from stream_app.events import Configure, Edge, GraphUpdate, Interaction, Query
from stream_app.graph import activity_rows as layout
from stream_app.graph.edges import EdgeList, Interactions, Load
from stream_app.learners.auto.evidence.activity_block import DIRECTIONS, sum_activity

DAY = 86_400
START = 20_000 * DAY
LIFETIMES = [None, 8 * DAY]


def payments(seed, count=400):
    """Interactions some hours apart, with loops, refunds, devices, ties and late ones."""
    draw = random.Random(seed)
    events = []
    for number in range(count):
        lateness = draw.choice([0, 0, 0, 3600, DAY]) if number > 1 else 0
        if number > 150 and draw.random() < 0.05:
            lateness = 9 * DAY
        events.append(
            Interaction(
                f"v{draw.randrange(4 if draw.random() < 0.7 else 30)}",
                f"v{draw.randrange(4)}",
                relation=draw.choice([None, "pays", "pays"]),
                features={
                    "amount": draw.choice([draw.gauss(5, 10), None]),
                    "fee": draw.choice([1.5, None, None]),
                },
                weight=draw.choice([draw.uniform(0.1, 9), 1, 0, -2]),
                time=START + number // 2 * 4 * 3600 - lateness,
                target_kind=draw.choice([None, None, None, "device"]),
            )
        )
    return events


def streamed(events, **settings):
    model = Driven(**settings)
    for event in events:
        model.engine.apply(event)
    return model


def as_load(events):
    plain = EdgeList.of((event.source_id, event.target_id, event.weight) for event in events)
    relations = ["unused", *sorted({event.relation or "" for event in events})]
    names = ["unused", *sorted({name for event in events for name in event.features})]
    interactions = Interactions(
        relations,
        np.array([relations.index(event.relation or "") for event in events]),
        names,
        np.array([[event.features.get(name) for name in names] for event in events], float),
        np.array([event.time for event in events], float),
    )
    devices = np.flatnonzero([name.startswith("device:") for name in plain.ids])
    columns = plain.ids, plain.sources, plain.targets, plain.weights
    return Load("default", EdgeList(*columns, interactions, {"device": devices}))


def edges_of(graph):
    return {
        (name, graph.name(other)): weight
        for name, vertex in graph.index.items()
        for other, weight in zip(*graph.neighbours(vertex), strict=True)
        if name < graph.name(other)
    }


def channels_of(graph):
    edges = graph.adjacency
    return {
        (name, graph.name(edges.targets[place])): edges.channels[place]
        for name, vertex in graph.index.items()
        for place in edges.rows[vertex, 0] + np.arange(edges.degree(vertex))
    }


def activity_of(graph):
    """The figures that the oracle gives, as the learners read them."""
    activity = graph.activity
    rows = activity.rows(graph.settings.edge_lifetime)
    now = np.nan if graph.now is None else float(graph.now)
    found = {}
    for name, vertex in graph.index.items():
        by_channel = np.empty((2 * len(activity.relations), rows.sums.shape[1]))
        sum_activity(rows, vertex, now, by_channel)
        for channel in np.flatnonzero(by_channel[:, layout.COUNT]):
            key = name, activity.relations[channel // 2], DIRECTIONS[channel % 2]
            found[key] = figures_of(by_channel[channel], activity.feature_names, now)
    return found


def figures_of(sums, feature_names, now):
    found = {"count": sums[layout.COUNT], "first": sums[layout.FIRST], "last": sums[layout.LAST]}
    for place, span in enumerate(layout.SPANS):
        found[f"recent {span}"] = layout.recent_count(sums, place, now)
    by_feature = sums[layout.FIRST_FEATURE :].reshape(-1, layout.PER_FEATURE)
    for name, own in zip(feature_names, by_feature, strict=True):
        if own[layout.VALUES]:
            statistics = zip(["values", "total", "least", "greatest"], own, strict=True)
            found |= {f"{name} {statistic}": value for statistic, value in statistics}
    return found


def assert_same_activity(found, expected):
    assert found.keys() == expected.keys()
    for key, figures in expected.items():
        assert found[key] == pytest.approx(figures, rel=1e-11, abs=1e-9), key


@pytest.mark.parametrize("repeats", ["replace", "sum"])
@pytest.mark.parametrize("lifetime", LIFETIMES)
def test_a_stream_gives_the_edges_and_the_activity_of_the_oracle(lifetime, repeats):
    events = payments(1)
    model = Driven(edge_lifetime=lifetime, repeated_edges=repeats)
    for count, event in enumerate(events, 1):
        model.engine.apply(event)
        expected = oracle.edges(events[:count], lifetime or inf, repeats == "sum")
        assert edges_of(model.graph) == pytest.approx(expected)
        if count % 40 == 0:
            expected = oracle.activity(events[:count], lifetime or inf)
            assert_same_activity(activity_of(model.graph), expected)
            model.engine = snapshot.load(snapshot.dump(model.engine))


def misdated(events, seed):
    """The same, but some have no time, a few are years ahead, and there is a long pause."""
    draw = random.Random(seed)
    changed = []
    for number, event in enumerate(events):
        time = event.time + (40 * DAY if number > 0.9 * len(events) else 0)
        time = draw.choices([time, None, time + 9000 * DAY], [90, 8, 2])[0]
        changed.append(replace(event, time=None if number < 3 else time))
    return changed


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("lifetime", LIFETIMES)
def test_the_same_rows_give_the_same_graph_loaded_or_streamed(lifetime, seed):
    events = payments(seed, 250)
    if seed > 1:
        events = misdated(events, seed)
    settings = {"edge_lifetime": lifetime, "repeated_edges": "sum" if seed % 2 else "replace"}
    one_by_one = streamed(events, **settings)
    loaded = Driven(**settings)
    loaded.engine.apply(as_load(events[:100]))
    loaded.engine.apply(as_load(events[100:]))

    states = [model.engine.graphs["default"] for model in (loaded, one_by_one)]
    for describe in (
        lambda state: (state.clock, state.late_edges, state.graph.interactions),
        lambda state: (state.graph.activity.relations, state.graph.activity.feature_names),
        lambda state: {name: state.graph.kinds.of(v) for name, v in state.graph.index.items()},
        lambda state: edges_of(state.graph),
        lambda state: channels_of(state.graph),
    ):
        assert describe(states[0]) == describe(states[1])
    assert_same_activity(activity_of(loaded.graph), activity_of(one_by_one.graph))


@pytest.mark.parametrize("seed", range(3))
def test_the_clock_takes_many_times_as_it_takes_each(seed):
    draw = np.random.default_rng(seed)
    times = START + np.cumsum(draw.choice([0, 5, 900, 30 * DAY], 5000, p=[0.3, 0.4, 0.2995, 5e-4]))
    times = times - draw.choice([0.0, 2000.0], len(times))
    clock = Clock()
    for time in times.tolist():
        clock = clock.after(Stamp(time, "row"))
    assert Clock().after_all(times, "row")[0] == clock


def test_a_load_with_a_value_that_no_event_could_hold_changes_nothing():
    model = Driven("a-b")
    before = snapshot.dump(model.engine)
    load = as_load(payments(0, 10))
    load.edges.weights[6] = inf
    with pytest.raises(EventError, match=r"interaction 7, from .* a weight that is not finite"):
        model.engine.apply(load)
    assert snapshot.dump(model.engine) == before


def test_a_busy_vertex_keeps_a_few_rows_and_a_quiet_graph_none():
    model = Driven(edge_lifetime="8d")
    model.tell(a="x", b="y")
    most = 0
    for hour in range(1000):
        model.engine.apply(Interaction("a", "b", time=START + 3600 * hour))
        most = max(most, model.graph.activity.rows_in_use)
    assert most == 2 * (layout.ROWS_PER_LIFETIME + 1)
    for day in range(42, 52):
        model.engine.apply(Query("a", time=START + day * DAY))
    assert model.graph.edges == 0
    assert model.graph.activity.rows_in_use == 0


@pytest.mark.parametrize("lifetime", LIFETIMES)
def test_a_wrong_date_counts_as_the_clocks(lifetime):
    events = [Interaction("a", "b", time=START + 60 * minute) for minute in range(8)]
    wrong = [*events[:5], replace(events[5], time=START + 9000 * DAY), *events[6:]]
    events[5] = events[6]
    model = streamed(wrong, edge_lifetime=lifetime)
    assert_same_activity(activity_of(model.graph), oracle.activity(events))
    assert model.graph.activity.rows_in_use == 2


@pytest.mark.parametrize("lifetime", LIFETIMES)
def test_the_interactions_that_end_a_pause_keep_their_own_times(lifetime):
    days = [0, 0.1, 0.2, 0.3, 50, 50.1, 50.2]
    events = [Interaction("a", "b", weight=60 - day, time=START + day * DAY) for day in days]
    graph = streamed(events, edge_lifetime=lifetime).graph
    assert_same_activity(activity_of(graph), oracle.activity(events, lifetime or inf))
    assert edges_of(graph) == oracle.edges(events, lifetime or inf)


def test_activity_from_before_the_first_time_ages_from_then():
    model = streamed([Interaction("a", "b")], edge_lifetime="8d")
    model.tell(a="x")
    for day in range(9):
        assert len(activity_of(model.graph)) == 2
        model.engine.apply(Query("a", time=START + day * DAY))
    assert activity_of(model.graph) == {}


def test_lifting_the_lifetime_brings_nothing_back():
    events = [Interaction("a", "b", "once", time=START)]
    events += [GraphUpdate([Edge("a", "b")], time=START + day * DAY) for day in range(10)]
    model = streamed([*events, Configure(edge_lifetime=None)], edge_lifetime="8d")
    assert activity_of(model.graph) == {}


def test_a_removed_vertex_takes_its_activity_and_its_kind():
    model = streamed([Interaction("a", "1", target_kind="card"), Interaction("a", "b")])
    model.engine.apply(GraphUpdate(remove_vertices=["card:1"]))
    model.engine.apply(GraphUpdate([Edge("a", "card:1")]))
    counts = {key: figures["count"] for key, figures in activity_of(model.graph).items()}
    assert counts == {("a", "", "sent"): 2, ("b", "", "received"): 1}
    assert model.graph.kinds.of(model.graph.index["card:1"]) is None
    assert channels_of(model.graph)["a", "card:1"] == 0


def test_edges_go_on_ageing_when_the_rule_for_repeats_changes():
    model = Driven(edge_lifetime="8d")
    weights = []
    for day, repeats, weight in [(0, "max", 9), (1, "max", 4), (2, "sum", 1), (3, "max", 2)]:
        model.engine.apply(Configure(repeated_edges=repeats))
        model.engine.apply(GraphUpdate([Edge("a", "b", weight)], time=START + day * DAY))
        weights.append(edges_of(model.graph)["a", "b"])
    for day in range(4, 12):
        model.engine.apply(Query("a", time=START + day * DAY))
        weights.append(edges_of(model.graph).get(("a", "b")))
    assert weights == [9, 9, 10, 10, 10, 10, 10, 10, 10, 10, 2, None]
