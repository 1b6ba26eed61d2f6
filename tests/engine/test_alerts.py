"""Alerts: who is told of, how soon, and how often."""

import random
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from driving import Driven
from rich_events import SETTINGS, rich_events
from stream_app import Predictor
from stream_app.engine import Engine, answers, snapshot
from stream_app.engine.alerting import most_events_until_told
from stream_app.engine.alerts import BATCH_EVERY
from stream_app.engine.applying import replay
from stream_app.errors import EventError
from stream_app.events import Alert, Configure, Features, Interaction, Label, Query, Sweep
from stream_app.learners import Guess, Learner


class Scripted(Learner):
    """Scores each vertex as a test says, so that a score can move with no event near it."""

    reads_graph = False
    scores: dict[str, float]

    def predict(self, vertex):
        return Guess(0)

    def score(self, vertex, label):
        return self.scores.get(self.graph.name(vertex), 0.0) if vertex >= 0 else 0.0


class Script:
    """A graph of lone vertices `v0`, `v1` and so on, none of which is still to be checked."""

    def __init__(self, size=2, threshold=0.8):
        self.scores = {}
        learner = type("Scripted", (Scripted,), {"scores": self.scores})
        self.engine = Engine({"scripted": learner})
        self.engine.apply(Configure(["scripted"], positive="bad", alert_above=threshold))
        for number in range(size):
            self.engine.apply(Features(f"v{number}", {}))
        self.engine.apply(Label("case", "bad"))
        swept(self.engine)

    def restore(self):
        self.engine = snapshot.load(snapshot.dump(self.engine), self.engine.learner_types)


def alerts(model, event):
    return [output.vertex for output in model.engine.apply(event) if type(output) is Alert]


def swept(engine):
    outputs = []
    replay(engine, [], outputs.append, swept=True)
    return [output.vertex for output in outputs]


def above_the_threshold(engine):
    """By a scan of every vertex that has no kind."""
    state = engine.graphs["default"]
    graph = state.graph
    if graph.positive_class < 0:
        return set()
    vertices = graph.of_kind(graph.present(), None)
    vertices = vertices[graph.labels[vertices] < 0]
    scores = answers.scores(graph, state.trials.served, vertices, graph.positive_class)
    reopened = state.reopened(graph.of_kind(graph.present(), None).tolist())
    pairs = [*zip(vertices.tolist(), scores.tolist(), strict=True)]
    pairs += [(vertex, each.score) for vertex, each in reopened.items()]
    return {graph.name(vertex) for vertex, score in pairs if score > graph.settings.alert_above}


def raised(engine):
    state = engine.graphs["default"]
    return set(map(state.graph.name, np.flatnonzero(state.alerts.raised).tolist()))


def test_an_alert_comes_unasked_and_once_for_each_crossing():
    model = Driven("a-b b-c x-y", "spine", positive="bad", alert_above=0.5)
    assert sorted(alerts(model, Label("a", "bad"))) == ["b", "c"]
    assert alerts(model, Label("x", "ok")) == []
    assert alerts(model, Label("a", "ok")) == []
    assert sorted(alerts(model, Label("a", "bad"))) == ["b", "c"]
    assert [output.vertex for output in model.add("c-new") if type(output) is Alert] == ["new"]


def test_a_feature_can_raise_an_alert():
    model = Driven("", "auto", positive="bad", alert_above=0.8)
    for k in range(60):
        model.engine.apply(Features(f"v{k}", {"flag": "on" if k % 2 else "off"}))
        model.tell(**{f"v{k}": "bad" if k % 2 else "ok"})
    assert alerts(model, Features("new", {"flag": "off"})) == []
    assert alerts(model, Features("new", {"flag": "on"})) == ["new"]


def test_with_interactions_the_source_is_the_case_that_is_met_most():
    model = Driven("", "auto", positive="bad", alert_above=0.1)
    for source, target in ["ab", "bc", "cd", "de"]:
        model.engine.apply(Interaction(source, target))
    model.tell(a="bad", e="bad")
    for case, vertex in ["ax", "ey"]:
        outputs = model.engine.apply(Interaction(case, vertex))
        assert [(each.vertex, each.source) for each in outputs] == [(vertex, case)]


def test_a_hubs_crossings_are_spread_over_later_events():
    model = Driven(
        nx.relabel_nodes(nx.star_graph(2000), str), "spine", positive="bad", alert_above=0.5
    )
    rounds = [
        alerts(model, Label("0", "bad")),
        *(alerts(model, Label(f"other {k}", "ok")) for k in range(15)),
    ]
    assert max(map(len, rounds)) <= 200
    assert sorted(int(vertex) for found in rounds for vertex in found) == list(range(1, 2001))


@pytest.mark.parametrize(
    "event", [Query("v0"), Features("v0", {}), Interaction("v0", "v1"), Interaction("v1", "v0")]
)
def test_a_vertex_that_an_event_names_is_checked_at_once(event):
    script = Script()
    script.engine.apply(Interaction("v0", "v1"))
    script.scores["v0"] = 0.9
    assert alerts(script, event) == ["v0"]


def test_a_record_is_checked_once_at_its_end_even_across_a_restore():
    script = Script()
    script.scores.update(v0=0.9, v1=0.95)
    assert alerts(script, Interaction("v0", "v1", record_continues=True)) == []
    script.restore()
    assert alerts(script, Features("v0", {"x": 1}, record_continues=True)) == []
    assert alerts(script, Query("v1")) == ["v1", "v0"]


@pytest.mark.parametrize("following", [Query("unknown"), Sweep(k=1)])
def test_a_record_whose_end_is_refused_is_checked_by_the_next_event(following):
    script = Script(100)
    script.scores["v50"] = 0.9
    assert alerts(script, Interaction("v50", "v1", record_continues=True)) == []
    with pytest.raises(EventError):
        script.engine.apply(Label("v1", "bad", expect="ok"))
    assert alerts(script, following) == ["v50"]


@pytest.mark.parametrize("threshold", [0.01, 0.5, 0.99])
def test_a_vertex_that_hovers_alerts_once_and_one_that_falls_far_alerts_again(threshold):
    script = Script(threshold=threshold)
    told = []
    for share in [1.01, 0.99, 1.01, 0.6, 1.01, 0.5, 0.99, 1.01]:
        script.scores["v0"] = share * threshold
        told.append(len(alerts(script, Query("v0"))))
        script.restore()
    assert told == [1, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("grows", [False, True])
def test_every_vertex_that_stays_above_is_told_of_within_the_bound(grows):
    script = Script(300)
    draw = random.Random(0)
    risen_at = {}
    waits = []
    for number in range(24_000):
        if number % 20 == 0 and len(script.scores) < 300:
            vertex = draw.choice(sorted({f"v{k}" for k in range(300)} - script.scores.keys()))
            script.scores[vertex] = 0.9
            risen_at[vertex] = number
        busy = f"new{number // 60}" if grows else "busy"
        told = alerts(script, Features(busy, {"x": number}))
        bound = most_events_until_told(script.engine.graphs["default"].graph.vertices)
        waits += [(number - risen_at.pop(vertex) + 1) / bound for vertex in told]
    assert len(waits) == 300
    assert 0.5 < max(waits) <= 1


def test_the_neighbours_of_an_alert_and_those_near_the_threshold_do_not_wait_their_turn():
    script = Script(2000)
    script.engine.apply(Interaction("v1000", "v1001"))
    script.scores["v1002"] = 0.7
    script.engine.apply(Query("v1002"))
    script.scores.update(v1000=0.9, v1001=0.9, v1002=0.9, v1003=0.9)
    events = [Features("v1000", {"x": number}) for number in range(BATCH_EVERY)]
    told = [vertex for event in events for vertex in alerts(script, event)]
    assert told == ["v1000", "v1001", "v1002"]


def test_a_sweep_takes_no_number_and_checks_a_bounded_slice():
    script = Script(1000)
    script.scores.update({f"v{number}": 0.9 for number in range(1000)})
    assert not script.engine.needs_sweep("default")
    script.engine.apply(Features("case", {"x": 1}))
    applied = script.engine.graphs["default"].applied
    told = []
    while script.engine.needs_sweep("default"):
        outputs = script.engine.apply(Sweep(k=300))
        assert len(outputs) <= 300
        assert {output.applied for output in outputs} == {applied}
        told += [output.vertex for output in outputs]
        script.restore()
    assert Counter(told) == dict.fromkeys(script.scores, 1)

    script.engine.apply(Query("v0"))
    assert not script.engine.needs_sweep("default")
    script.engine.apply(Configure(window=5))
    assert script.engine.needs_sweep("default")


def test_a_sweep_begins_no_graph():
    engine = Engine()
    assert engine.apply(Sweep()) == []
    assert not engine.graphs


@pytest.mark.parametrize("kind", [kind for kind in SETTINGS if "alert_above" in SETTINGS[kind]])
def test_after_a_sweep_all_that_a_scan_finds_have_been_told_of(kind):
    engine = Engine()
    unswept = Engine()
    told = set()
    for event in rich_events(kind, 3, 400, vertices=80):
        outputs = engine.apply(event)
        told |= {output.vertex for output in outputs if type(output) is Alert}
        told |= set(swept(engine))
        assert above_the_threshold(engine) <= raised(engine) & told
        others = [output for output in unswept.apply(event) if type(output) is not Alert]
        assert others == [output for output in outputs if type(output) is not Alert]
    assert told


def test_python_finds_the_rest_with_a_sweep():
    star = [("hub", leaf) for leaf in range(12_000)]
    model = Predictor(star, learners=["spine"], positive="bad", alert_above=0.5)
    model.learn_one("hub", "bad")
    first = model.alerts()
    rest = model.alerts(sweep=True)
    assert 0 < len(first) < len(rest)
    assert sorted(alert.vertex for alert in first + rest) == list(range(12_000))
    assert model.alerts(sweep=True) == []
