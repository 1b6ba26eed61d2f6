import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from driving import Driven, connected_graph
from stream_app import ConflictError, EventError, InputError, Predictor, SnapshotError


def test_a_label_can_expect_the_one_before():
    model = Predictor([(1, 2)], labels={1: True})
    with pytest.raises(ConflictError):
        model.learn_one(1, False, expect=None)
    model.learn_one(1, False, expect=True)
    assert model.labels() == {1: False}


def test_every_way_to_make_one_runs_the_same_engine():
    graph = connected_graph(0, 40, weighted=True)
    engine = Driven(graph, "auto")
    models = [
        Predictor.from_networkx(graph),
        Predictor.from_matrix(nx.to_scipy_sparse_array(graph), vertices=graph),
        Predictor(graph.edges(data="weight")),
    ]
    for k in range(40):
        expected = dict(engine.trial(f"v{k}", f"c{k // 15}").top or ())
        for model in models:
            assert model.predict_proba_one(f"v{k}") == expected
            model.learn_one(f"v{k}", f"c{k // 15}")
    assert {model.counts().mistakes for model in models} == {engine.counts().mistakes}


def test_values_come_back_as_given_even_after_a_save(tmp_path):
    model = Predictor([(7, (0, 1)), ("7", b"x"), (2**70, np.int8(3))])
    for vertex, label in ((7, False), ("7", "False"), (2**70, (1, 2.5))):
        model.learn_one(vertex, label)
    model.save(tmp_path / "model")
    for each in (model, Predictor.load(tmp_path / "model")):
        answers = [each.explain_one(vertex) for vertex in ((0, 1), b"x", 3)]
        pairs = [(answer.label, answer.source) for answer in answers]
        # By repr, since False equals 0.
        assert repr(pairs) == repr([(False, 7), ("False", "7"), ((1, 2.5), 2**70)])


def test_an_update_applies_whole_or_not_at_all():
    model = Predictor([(1, 2)])
    model.learn_one(1, "x")
    with pytest.raises(EventError, match="weight -1"):
        model.update(add_edges=[(2, 3), (3, 4, -1)])
    assert (model.vertices(), model.predict_one(3)) == ([1, 2], None)
    model.update(add_edges=[(1, 3)], remove_vertices=[2])
    assert (model.vertices(), model.predict_one(3)) == ([1, 3], "x")


def test_a_save_that_fails_leaves_the_old_file(tmp_path):
    model = Predictor([(1, 2)])
    model.save(tmp_path / "model")
    model.learn_one(1, object())
    with pytest.raises(SnapshotError, match="cannot save"):
        model.save(tmp_path / "model")
    assert Predictor.load(tmp_path / "model").labels() == {}


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Predictor(nx.path_graph(3)), "use Predictor.from_networkx"),
        (lambda: Predictor([(1, 2)], learners="nope"), "no learner named nope"),
        (lambda: Predictor.from_matrix(np.ones((2, 3))), "square"),
        (lambda: Predictor.from_points([[1], [2]]), "either knn"),
        (lambda: Predictor().learn_one(1, float("nan")), "missing value"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


def test_it_imports_no_kafka_client():
    code = "import sys, stream_app; stream_app.Predictor([(1, 2)]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"faust", "aiokafka", "numba"} & set(modules) == {"numba"}


def test_an_alert_says_whether_its_score_is_a_probability():
    clique = [(a, b) for a in range(6) for b in range(a)]
    for labelling, is_probability in (("fixed", True), ("positive-only", False)):
        model = Predictor(clique, positive="fraud", labelling=labelling, alert_above=0.2)
        model.learn_one("elsewhere", "ok" if labelling == "fixed" else "fraud")
        for vertex in range(4):
            model.learn_one(vertex, "fraud")
        assert {alert.score_is_probability for alert in model.alerts()} == {is_probability}
