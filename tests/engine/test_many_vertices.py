"""Answers for many vertices at once: those of queries, on any number of cores."""

import random
import threading
from itertools import product

import numpy as np
import pytest

import payments
from driving import Driven, connected_graph, regions
from stream_app.engine import Engine, snapshot
from stream_app.engine.predictions import predict_all
from stream_app.events import Configure, Edge, GraphUpdate, Label, Query, Rank
from stream_app.graph import cores
from stream_app.graph.feature_rows import RANKED_AT
from stream_app.graph.quantiles import EPOCH
from stream_app.learners import BUILT_IN, Guess, Learner
from stream_app.learners.auto.reading import read_in_stretches

SETTINGS = [
    {},
    {"positive": "c0"},
    {"positive": "never seen", "labelling": "fixed"},
    {"positive": "c0", "labelling": "changing"},
]


def use_cores(monkeypatch, count):
    """Share even a small batch among so many threads."""
    monkeypatch.setattr(cores, "usable", lambda: count)
    monkeypatch.setattr(cores, "STRETCH", 7)
    monkeypatch.setattr(cores, "FEWEST_SHARED", 14)


def predicted(engine, names):
    state = engine.graphs["default"]
    return predict_all(state.graph, state.trials.served, names, state.clears)


def assert_as_queries(engine, names):
    labels, confidences, *scores = predicted(engine, names)
    queried = [engine.look_up(Query(name)) for name in names]
    assert labels == [answer.label for answer in queried]
    np.testing.assert_equal(confidences, np.array([each.confidence for each in queried], float))
    for column in scores:
        np.testing.assert_equal(column, np.array([each.score for each in queried], float))


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize(
    ("learner", "settings"),
    [*product(BUILT_IN, SETTINGS), ("auto", {"positive": "c0", "labelling": "positive-only"})],
    ids=str,
)
def test_each_answer_is_that_of_a_query(learner, settings, classes):
    graph = connected_graph(0, 40)
    model = Driven(graph, learner, **settings)
    model.add("far-away")
    names = [*graph, "far", "unknown"]
    assert_as_queries(model.engine, names)
    labels = list(regions(graph, 0, classes).items())
    model.tell(**dict(random.Random(0).sample(labels, 15)))
    assert_as_queries(model.engine, names)


@pytest.mark.parametrize("labelling", ["fixed", "positive-only", None])
def test_any_number_of_cores_gives_the_same(monkeypatch, labelling):
    engine, _ = payments.taught("age", labelling=labelling)
    stored = snapshot.dump(engine)
    names = payments.ACCOUNTS * 2
    alone = predicted(engine, names)
    ranking = engine.look_up(Rank(40))
    for count in (1, 2, 5):
        use_cores(monkeypatch, count)
        restored = snapshot.load(stored)  # which has nothing in its caches
        np.testing.assert_equal(predicted(restored, names), alone)
        assert restored.look_up(Rank(40)) == ranking
        assert snapshot.dump(restored) == stored


def test_threads_find_the_ranks_of_features_worked_out(monkeypatch):
    use_cores(monkeypatch, 2)
    engine, _ = payments.taught("age", labelling="fixed")
    graph = engine.graphs["default"].graph
    store = graph.features
    store.quantiles.counters[EPOCH] += 1
    epochs = set()
    read_in_stretches(graph, 100, lambda _: epochs.update(store.rows[:, RANKED_AT].tolist()))
    assert epochs == {store.quantiles.counters[EPOCH]}


def test_a_learner_of_the_users_is_called_on_one_thread(monkeypatch):
    use_cores(monkeypatch, 4)
    threads = set()

    class Own(Learner):
        def predict(self, vertex):
            threads.add(threading.get_ident())
            return Guess(0)

    engine = Engine({"own": Own})
    engine.apply(Configure(["own"], positive="x"))
    engine.apply(GraphUpdate([Edge("hub", str(k)) for k in range(100)]))
    engine.apply(Label("hub", "x"))
    predicted(engine, [str(k) for k in range(100)])
    engine.look_up(Rank())
    assert threads == {threading.get_ident()}
