import random

import networkx as nx
import pytest
from msgspec import UNSET

from driving import Driven
from stream_app.engine import Engine, capacity, prices, snapshot
from stream_app.errors import EventError
from stream_app.events import (
    REVISION,
    Alert,
    Configure,
    Edge,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    Rank,
    Report,
    Suggest,
    decode,
    encode,
)
from stream_app.graph.edges import EdgeList, Load


def test_an_interaction_from_the_wire_makes_its_edge_and_its_kinds():
    engine = Engine()
    engine.apply(Configure(["spine"]))
    records = b"""[
        {"type": "interaction", "source": "ann", "target": "bob", "features": {"amount": 3}},
        {"type": "interaction", "source": "ann", "target": 7, "target_kind": "device", "time": 5}
    ]"""
    for event in decode(records):
        assert decode(encode(event)) == [event]
        engine.apply(event)
    engine.apply(Label("ann", "bad"))
    assert engine.graphs["default"].graph.interactions == 2
    assert engine.look_up(Rank(label="bad")).vertices == [("bob", 1)]
    assert engine.look_up(Rank(label="bad", kind="device")).vertices == [("device:7", 1)]


def test_an_update_in_pieces_carries_kinds_and_max_through_a_snapshot():
    engine = Engine()
    engine.apply(Configure(["spine"]))
    engine.apply(GraphUpdate(kinds={"card": ["card:1"]}, repeated_edges="max", more=True))
    engine = snapshot.load(snapshot.dump(engine))
    engine.apply(GraphUpdate([Edge("a", "card:1", 5), Edge("a", "card:1", 2)]))
    graph = engine.graphs["default"].graph
    card = graph.index["card:1"]
    assert graph.kinds.of(card) == "card"
    assert graph.neighbours(card)[1].tolist() == [5]


def weight_between(model, a, b):
    others, weights = model.graph.neighbours(model.graph.index[a])
    return weights[others.tolist().index(model.graph.index[b])]


@pytest.mark.parametrize("lifetime", [None, "30d"])
def test_a_small_payment_or_a_refund_does_not_lower_a_weight(lifetime):
    model = Driven(edge_lifetime=lifetime)
    for time, (source, target, weight) in enumerate([("x", "f", 9000), ("f", "x", 0.01)]):
        model.engine.apply(Interaction(source, target, weight=weight, time=time))
    model.engine.apply(Interaction("x", "f", weight=-5))
    assert weight_between(model, "x", "f") == 9000
    assert model.graph.interactions == 3
    model.engine.apply(GraphUpdate([Edge("x", "f", 2)]))
    assert weight_between(model, "x", "f") == 2


def test_a_check_of_zero_links_its_ends_and_a_loop_makes_only_its_vertex():
    model = Driven()
    model.tell(a="fraud")
    model.engine.apply(Interaction("a", "b", weight=0))
    model.engine.apply(Interaction("c", "c"))
    assert model.ask("b").label == "fraud"
    assert (model.graph.vertices, model.graph.edges, model.graph.interactions) == (3, 1, 2)


NUMBERED = {
    "32 relations": lambda k: Interaction("a", f"v{k}", relation=f"r{k}", time=k),
    "8 edge features": lambda k: Interaction("a", f"v{k}", features={f"f{k}": 1}, time=k),
    "100 kinds": lambda k: Interaction("a", "b", target_kind=f"k{k}", time=k),
}


@pytest.mark.parametrize("limit", NUMBERED)
def test_a_name_past_its_limit_is_refused_and_changes_nothing(limit):
    most = int(limit.split()[0])
    model = Driven()
    for k in range(most):
        model.engine.apply(NUMBERED[limit](k))
    before = snapshot.dump(model.engine)
    with pytest.raises(EventError, match=f"{most} would pass the limit of {limit}"):
        model.engine.apply(NUMBERED[limit](most))
    assert snapshot.dump(model.engine) == before
    model.engine.apply(NUMBERED[limit](0))


@pytest.mark.parametrize("more", [False, True])
def test_an_update_with_too_many_kinds_is_refused(more):
    model = Driven("a-b")
    kinds = {f"k{k}": [f"k{k}:1"] for k in range(101)}
    with pytest.raises(EventError, match="100 kinds"):
        model.engine.apply(GraphUpdate(kinds=kinds, more=more))
    assert model.graph.vertices == 2


@pytest.mark.parametrize("limit", [{"vertices": 2}, {"edges": 1}])
def test_a_full_graph_takes_only_interactions_along_its_edges(limit):
    model = Driven("a-b", limits=limit)
    with pytest.raises(EventError, match="the limit is"):
        model.engine.apply(Interaction("a", "c"))
    assert model.graph.activity is None
    model.engine.apply(Interaction("b", "a"))
    assert model.graph.interactions == 1


def test_activity_counts_against_the_memory_and_a_repeat_takes_none():
    model = Driven(nx.path_graph(100), limits={"memory_mb": 1})
    state = model.engine.graphs["default"]
    plain = prices.GRAPH_BYTES + 100 * prices.VERTEX_BYTES + 99 * prices.EDGE_BYTES
    assert capacity.memory(state) == plain
    events = [Interaction(k, k + 1, f"r{r}") for r in range(32) for k in range(99)]
    with pytest.raises(EventError, match="activity"):
        list(map(model.engine.apply, events))
    assert 0.99 < (capacity.memory(state) - prices.GRAPH_BYTES) / 2**20 <= 1
    model.engine.apply(events[model.graph.interactions - 1])
    with pytest.raises(EventError, match="activity"):
        model.engine.apply(Interaction(0, 1, "r0", {"amount": 1}))


def shared_device(**settings):
    """ann, who is a case, and the outputs when she and then bob use a device."""
    model = Driven(positive="fraud", alert_above=0.5, **settings)
    model.tell(ann="fraud")
    outputs = []
    for time, user in enumerate(["ann", "bob"], 100):
        outputs += model.engine.apply(Interaction(user, "7", target_kind="device", time=time))
    return model, outputs


@pytest.mark.parametrize("lifetime", [None, "1d"])
@pytest.mark.parametrize(("kind", "vertex"), [(None, "bob"), ("device", "device:7")])
def test_rankings_suggestions_and_alerts_keep_to_one_kind(kind, vertex, lifetime):
    model, outputs = shared_device(alert_kind=kind, edge_lifetime=lifetime)
    assert [each.vertex for each in outputs if isinstance(each, Alert)] == [vertex]
    assert model.engine.look_up(Rank(kind=kind)).vertices == [(vertex, 1)]
    assert model.engine.look_up(Suggest(kind=kind)).vertices == [vertex]
    assert model.engine.look_up(Rank(kind="card")).vertices == []


def test_outputs_carry_the_graphs_time_once_it_has_one():
    requests = [Query("bob"), Rank(), Suggest(), Report(), GraphUpdate([Edge("x", "y")])]
    untimed = Driven("ann-bob", positive="fraud")
    assert {untimed.engine.apply(event)[0].time for event in requests} == {UNSET}

    model, (*_, alert) = shared_device()
    outputs = [alert, *(model.engine.apply(event)[0] for event in requests)]
    assert [output.time for output in outputs] == [101] * 6
    assert [output.revision for output in outputs[:-1]] == [REVISION] * 5
    assert model.engine.apply(Query("bob", time=90))[0].time == 101


def test_a_rebuild_by_an_interaction_is_foreseen():
    model = Driven()
    rebuilds = 0
    for k in range(200):
        event = Interaction(k, k + 1)
        is_foreseen = model.engine.may_rebuild(event)
        if model.engine.apply(event):
            rebuilds += 1
            assert is_foreseen
    assert 1 < rebuilds < 20


@pytest.mark.parametrize("how", ["loaded", "streamed"])
def test_a_plain_list_gives_the_same_answers_with_its_columns_swapped(how):
    draw = random.Random(0)
    rows = [(f"v{draw.randrange(60)}", f"v{draw.randrange(60)}", 1.0) for _ in range(90)]
    answers = []
    for edges in rows, [(b, a, weight) for a, b, weight in rows]:
        model = Driven("", "auto", "spine")
        if how == "loaded":
            model.engine.apply(Load("default", EdgeList.of(edges)))
        else:
            for edge in edges:
                model.engine.apply(GraphUpdate([Edge(*edge)]))
        answers.append([model.trial(f"v{k}", f"c{k % 3}") for k in range(60)])
        assert model.graph.activity is None
    assert answers[0] == answers[1]
