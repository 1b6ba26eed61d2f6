"""Batches through compiled code give what one event at a time does."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph, regions
from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import replay
from stream_app.events import Features, Label, Query


@pytest.mark.parametrize("learners", [("auto", "spine"), ("spine", "auto"), ("spine",)])
@given(
    seed=st.integers(0, 10**6),
    described=st.booleans(),
    positive=st.sampled_from([None, "c1", "absent"]),
)
def test_a_run_equals_its_events_one_at_a_time(learners, seed, described, positive):
    draw = random.Random(seed)
    graph = connected_graph(seed, 150)
    truth = regions(graph, seed, 3)
    events = []
    graph.remove_edges_from(draw.sample(sorted(graph.edges), 15))
    limits = {"unanswered": draw.choice([3, 1000])}
    settings = {"labelling": "fixed", "positive": positive, "window": 20, "limits": limits}
    singly, together = (Driven(graph, *learners, **settings).engine for _ in range(2))
    events += [
        Features(v, {"x": draw.gauss(int(truth[v][1]), 1)})
        for v in sorted(graph)[: 100 * described]
    ]
    delay = draw.choice([0, 0, 5])
    order = sorted(graph, key=truth.get if seed % 4 == 0 else lambda _: draw.random())
    for place, vertex in enumerate(order):
        events += [
            Query(vertex, str(place), draw.random() < 0.95),
            *[Query(draw.choice(order))] * (draw.random() < 0.1),
        ]
        events.append(Label(order[place - delay], truth[order[place - delay]], draw.random() < 0.9))
    outputs = []
    runs = []

    def recorded_run(*arguments):
        run = Engine.apply_run(together, *arguments)
        runs.append(run)
        return run

    together.apply_run = recorded_run
    replay(together, [(event, "") for event in events], outputs.append)
    assert outputs == [output for event in events for output in singly.apply(event)]
    assert snapshot.dump(together) == snapshot.dump(singly)
    if described and "auto" in learners:  # its trees take one event at a time
        return
    # Labels that may come before a second class does.
    commonest = max(Counter(truth.values()).values())
    assert sum(taken for taken, _ in runs) > 100 - commonest * (seed % 4 == 0)
