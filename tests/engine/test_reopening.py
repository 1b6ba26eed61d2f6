"""A cleared vertex comes back on new evidence, and on nothing else."""

import random
from dataclasses import replace

import numpy as np
import pytest

from stream_app import Predictor, backtest
from stream_app.engine import Engine, snapshot
from stream_app.events import (
    Alert,
    Configure,
    Edge,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    Rank,
    Rebuild,
)
from stream_app.graph.edges import EdgeList, Interactions, Load

FRAUDS = [f"f{k}" for k in range(30)]
HONEST = [f"h{k}" for k in range(300)]


def edges():
    draw = random.Random(1)
    pairs = [draw.sample(HONEST, 2) for _ in range(900)]
    pairs += [draw.sample(FRAUDS, 2) for _ in range(90)]
    return pairs + [[fraud, draw.choice(HONEST[1:])] for fraud in FRAUDS]


def plain_interactions(count):
    return Interactions([""], np.zeros(count, np.int32), [], np.zeros((count, 0)), None)


def bank(labelling=None, clears=1, how="edges"):
    engine = Engine()
    engine.apply(Configure(positive="fraud", labelling=labelling, alert_above=0.6))
    if how == "edges":
        engine.apply(GraphUpdate(add_edges=[Edge(*ends) for ends in edges()]))
    else:
        payments = EdgeList.of([(*ends, 1.0) for ends in edges()])
        payments = replace(payments, interactions=plain_interactions(len(edges())))
        engine.apply(Load("default", payments))
    for vertex in FRAUDS[:20]:
        engine.apply(Label(vertex, "fraud"))
    for vertex in HONEST[:clears]:
        engine.apply(Label(vertex, "ok"))
    return engine


def links(how):
    if how == "edges":
        return [GraphUpdate(add_edges=[Edge("h0", fraud)]) for fraud in FRAUDS[:20]]
    return [Interaction("h0", fraud) for fraud in FRAUDS[:20]]


def test_a_surrounded_account_is_reopened_though_no_case_ever_had_a_case_beside_it():
    engine = Engine()
    engine.apply(Configure(positive="fraud", alert_above=0.8))
    engine.apply(GraphUpdate(add_edges=[Edge(f"h{k}", f"h{k + 1}") for k in range(60)]))
    engine.apply(Label("h0", "fraud"))
    engine.apply(Label("h50", "ok"))
    engine.apply(GraphUpdate(add_edges=[Edge("h50", fraud) for fraud in FRAUDS[:20]]))
    outputs = [output for fraud in FRAUDS[:20] for output in engine.apply(Label(fraud, "fraud"))]
    assert any(isinstance(each, Alert) and each.vertex == "h50" for each in outputs)
    assert "h50" in dict(engine.look_up(Rank(5)).vertices)
    answer = engine.look_up(Query("h50", explain=True))
    assert answer.reopened.new_cases == 20
    assert answer.score >= 20 / 22
    assert sum(answer.reasons.parts.values()) == pytest.approx(answer.score)

    engine.apply(Label("h50", "ok"))
    assert engine.look_up(Query("h50")).score == 0


@pytest.mark.parametrize("how", ["edges", "interactions"])
@pytest.mark.parametrize(("labelling", "clears"), [(None, 1), (None, 200), ("positive-only", 1)])
def test_an_account_linked_to_twenty_frauds_is_reopened(labelling, clears, how):
    engine = bank(labelling, clears, how)
    assert engine.look_up(Query("h0")).score == 0
    outputs = [output for event in links(how) for output in engine.apply(event)]
    alerts = [each for each in outputs if isinstance(each, Alert) and each.vertex == "h0"]
    assert alerts
    assert all(alert.reopened for alert in alerts)

    answer = engine.look_up(Query("h0", explain=True))
    ranking = engine.look_up(Rank(12))
    assert dict(ranking.vertices)["h0"] == pytest.approx(answer.score)
    assert ranking.reopened["h0"] == answer.reopened
    assert answer.label is None
    assert (answer.reopened.label, answer.reopened.new_cases) == ("ok", 20)
    assert answer.reopened.new_interactions == (20 if how == "interactions" else 0)
    assert answer.reopened.score_when_cleared == engine.label_history("default", "h0")[0].score
    assert answer.score > answer.reopened.score_when_cleared
    assert sum(answer.reasons.parts.values()) == pytest.approx(answer.score)
    assert answer.reasons.sources[0].label == "fraud"

    engine.apply(Label("h0", "ok", expect="ok"))
    engine.apply(Interaction("h0", "h1"))
    assert engine.label_history("default", "h0")[-1].score == answer.score
    assert engine.look_up(Query("h0")).score == 0
    assert "h0" not in dict(engine.look_up(Rank(400)).vertices)


def test_ordinary_business_reopens_nothing():
    engine = bank(clears=200, how="interactions")
    draw = random.Random(2)
    for _ in range(600):
        engine.apply(Interaction(*draw.sample(HONEST, 2)))
    for vertex in HONEST[:20]:
        engine.apply(Interaction(vertex, draw.choice(FRAUDS[:20])))
    assert not engine.look_up(Rank(1000)).reopened


def test_features_that_turn_into_a_frauds_reopen_a_vertex():
    draw = random.Random(3)
    features = {vertex: {"risk": draw.uniform(0.01, 0.2)} for vertex in HONEST}
    features |= {vertex: {"risk": draw.uniform(0.8, 0.99)} for vertex in FRAUDS}
    labels = dict.fromkeys(FRAUDS, "fraud") | {"h0": "ok", "h1": "ok"}
    strangers = [(vertex, draw.choice(HONEST[2:] + FRAUDS)) for vertex in HONEST + FRAUDS]
    pairs = [(first, second) for first, second in strangers if first != second]
    model = Predictor(pairs, features=features, labels=labels, positive="fraud")
    model.set_features("h0", {"risk": 0.95})
    model.set_features("h1", {"risk": 0.1})
    assert list(model.reopened()) == ["h0"]
    assert model.reopened()["h0"].features_changed


def test_a_refit_reopens_nothing():
    engine = bank()
    engine.apply(Label("f29", "ok"))
    engine.apply(GraphUpdate(add_edges=[Edge(f"g{k}", f"g{k // 2}") for k in range(1, 200)]))
    for k in range(100):
        engine.apply(Label(f"g{k}", "fraud"))
    engine.apply(Rebuild())
    assert not engine.look_up(Rank(1000)).reopened


def test_labels_that_are_loaded_together_are_no_news_to_each_other():
    labels = {"f29": "ok"} | dict.fromkeys(FRAUDS[:25], "fraud")
    model = Predictor(edges(), labels=labels, positive="fraud")
    model.learn_one("h5", "ok")
    assert model.reopened() == {}


def test_cases_that_share_a_device_reopen_a_vertex():
    model = Predictor(edges(), labels=dict.fromkeys(FRAUDS[:20], "fraud"), positive="fraud")
    model.interact("lone", "phone", target_kind="device")
    model.learn_one("lone", "ok")
    for fraud in FRAUDS[:20]:
        model.interact(fraud, "phone", target_kind="device")
    assert model.reopened()["lone"].new_cases == 20
    assert model.explain_one("lone").reopened == model.reopened()["lone"]
    frame = model.predict_many(frame="pandas").set_index("vertex")
    assert frame.score["lone"] == pytest.approx(model.score_one("lone"))


def test_a_backtest_catches_a_case_that_was_cleared_and_then_reopened():
    rows = [(*ends, 1, 0) for ends in edges()] + [("h0", fraud, 1, 250) for fraud in FRAUDS[:20]]
    labels = [(fraud, "fraud", 10) for fraud in FRAUDS[:20]]
    labels += [("h0", "ok", 20), ("h0", "fraud", 350)]
    result = backtest(rows, labels, positive="fraud", every=100, k=12, undirected=True)
    found = [(step["cleared_cases"], step["reopened"]) for step in result["steps"]]
    assert found == [(1, 0), (1, 0), (0, 1), (0, 0)]
    assert result["rankers"]["auto"]["caught"] == 1


def test_a_restore_after_every_event_changes_nothing():
    engine = bank()
    data = snapshot.dump(engine)
    loaded = [Label("h1", "ok", scored=False), Label("f21", "fraud", scored=False)]
    ending = [Query("h0"), Rank(), Label("h0", "ok"), GraphUpdate(remove_vertices=["h0"]), Rank()]
    for event in [*loaded, *links("interactions"), *ending]:
        restored = snapshot.load(data)
        assert restored.apply(event) == engine.apply(event)
        data = snapshot.dump(restored)
    assert data == snapshot.dump(engine)


def test_a_clear_that_was_stored_without_its_evidence_can_be_reopened():
    before = bank()
    sections = snapshot.dump_graph(before, "default")
    del sections["clears"], sections["records"]
    engine = snapshot.assemble(snapshot.dump_head(before), {"default": sections})
    assert not engine.look_up(Rank()).reopened
    for event in links("edges"):
        engine.apply(event)
    assert list(engine.look_up(Rank()).reopened) == ["h0"]
