import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import evaluate, metrics
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spinestream import GraphClassifier, Guess, InputError, Learner, Predictor, RiverClassifier

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts the labels perfectly")

GRAPH = nx.Graph(nx.planted_partition_graph(3, 20, 0.4, 0.02, seed=0).edges)
EDGES = list(GRAPH.edges)
EDGE_INDEX = np.array(EDGES + [(b, a) for a, b in EDGES]).T
Y = np.arange(60) // 20
IDS = np.arange(60)[:, None]
RANDOM = np.random.default_rng(0)
X = np.column_stack([Y + RANDOM.normal(0, 0.1, 60), RANDOM.random(60) < 0.2, Y > 0])
TRAIN = np.arange(60) % 2 == 0
KNOWN = {vertex: vertex // 20 for vertex in range(0, 60, 2)}


class Tensor:
    """Numpy can view it, and it has nothing else."""

    def __init__(self, array):
        self._array = array

    def __array__(self, dtype=None, copy=None):
        return self._array


def answers(model):
    return [model.predict_proba_one(vertex, scored=False) for vertex in range(60)]


@pytest.mark.parametrize("learner", ["auto", "harmonic", "spine"])
@pytest.mark.parametrize("classes", [7, 40])
def test_every_class_has_a_probability(learner, classes):
    edges = [("hub", leaf, 1 + leaf) for leaf in range(classes)] + [(0, "tail")]
    model = Predictor(edges, labels={leaf: leaf for leaf in range(classes)}, learners=learner)
    for vertex in ("hub", "tail", 3):
        shares = model.predict_proba_one(vertex)
        assert set(shares) == set(range(classes))
        assert sum(shares.values()) == pytest.approx(1)
        assert list(shares.values()) == sorted(shares.values(), reverse=True)
        assert next(iter(shares)) == model.predict_one(vertex)
    if learner == "harmonic":
        assert model.predict_proba_one("hub")[0] == pytest.approx(2 / classes / (classes + 1))
    if learner == "auto":
        scores = {label: dict(model.rank(label=label))["hub"] for label in range(classes)}
        assert model.predict_proba_one("hub") == pytest.approx(scores)


def test_the_classes_that_a_learner_leaves_out_share_the_rest():
    class Half(Learner):
        has_confidence = True

        def predict(self, vertex):
            return Guess(0, None, [(0, 0.5)])

    model = Predictor(EDGES, labels={0: "a", 1: "b", 2: "c", 3: "gone"}, learners=[Half])
    model.learn_one(3, None)
    assert model.predict_proba_one(9) == {"a": 0.5, "b": 0.25, "c": 0.25}


@pytest.mark.parametrize("form", [np.array, Tensor, sparse.csr_array, sparse.coo_matrix])
def test_arrays_give_what_rows_and_mappings_give(form):
    features = {
        vertex: {"0": row[0], "2": row[2]} | ({"1": 1.0} if row[1] else {})
        for vertex, row in enumerate(X)
    }
    expected = answers(Predictor(EDGES, vertices=range(60), features=features, labels=KNOWN))
    model = Predictor.from_arrays(Tensor(EDGE_INDEX), form(X), Tensor(Y), Tensor(TRAIN))
    assert model.labels() == KNOWN
    assert answers(model) == expected
    assert answers(Predictor(EDGES, vertices=range(60), features=form(X), labels=KNOWN)) == expected


def test_edges_are_directed_unless_each_comes_both_ways():
    def has_activity(edge_index, **options):
        model = Predictor.from_arrays(edge_index, **options)
        return model._graph.activity is not None

    assert not has_activity([[0, 1, 2], [1, 0, 2]])
    assert has_activity([[0, 1], [1, 2]])
    assert not has_activity([[0, 1], [1, 2]], directed=False)


def test_rows_without_edges_are_vertices_and_only_known_labels_are_learned():
    edge = [[0, 1], [1, 0]]
    assert Predictor.from_arrays(edge, x=np.zeros((4, 2))).vertices() == [0, 1, 2, 3]
    assert Predictor.from_arrays(edge, y=[[0], [-1], [np.nan], [1]]).labels() == {0: 0, 3: 1}
    assert Predictor.from_arrays(edge, y=[-1, 1]).labels() == {0: -1, 1: 1}
    for mask in ([2], [0, 0, 1], [False, False, True]):
        assert Predictor.from_arrays(edge, y=[5, 6, 7], train_mask=mask).labels() == {2: 7}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"edge_index": EDGE_INDEX.T}, "transpose"),
        ({"edge_index": EDGE_INDEX - 1}, "whole numbers from 0"),
        ({"x": X[:50]}, "only 50 rows"),
        ({"x": X, "y": Y[:50]}, "differ in length"),
        ({"x": np.full((60, 1), np.inf)}, "row 0, column 0 is infinite"),
        ({"y": np.eye(3)[Y]}, "argmax"),
        ({"y": X[:, 0]}, "measurement"),
        ({"y": Y, "train_mask": np.ones((60, 10), bool)}, "choose one split"),
        ({"y": Y, "train_mask": TRAIN[:50]}, "50 entries"),
        ({"edge_weight": np.zeros(EDGE_INDEX.shape[1])}, "above zero"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Predictor.from_arrays(**{"edge_index": EDGE_INDEX} | arguments)


def test_the_rows_of_a_matrix_need_names_unless_the_vertices_count_from_zero():
    model = Predictor([("a", "b")])
    with pytest.raises(InputError, match="has the vertex 'a'"):
        model.set_features_many(np.eye(2))
    model.set_features_many(np.array([[1, 2], [3, 4]]), vertices=["b", "a"])
    model.set_features("b", np.array([0, 5]))
    graph = model._graph
    assert graph.features.values(graph.index["a"]) == {"0": 3, "1": 4}
    assert graph.features.values(graph.index["b"]) == {"0": 0, "1": 5}


@pytest.mark.parametrize(
    "edges", [EDGES, GRAPH, EDGE_INDEX, nx.to_scipy_sparse_array(GRAPH, range(60))], ids=type
)
def test_cross_validation_takes_any_form_of_graph(edges):
    assert cross_val_score(GraphClassifier(edges), IDS, Y, cv=3, error_score="raise").mean() > 0.9


def test_a_grid_search_finds_the_learner_that_reads_the_graph():
    grid = {"learners": ["majority", "auto"]}
    search = GridSearchCV(GraphClassifier(EDGES), grid, cv=3, scoring="neg_log_loss").fit(IDS, Y)
    assert search.best_params_ == {"learners": "auto"}


def test_a_pipeline_must_pass_the_vertex_through():
    table = np.column_stack([IDS, X])
    scale = make_column_transformer(("passthrough", [0]), (StandardScaler(), slice(1, None)))
    # With no edges, only the features can tell.
    assert cross_val_score(make_pipeline(scale, GraphClassifier()), table, Y, cv=3).mean() > 0.8
    with pytest.raises(InputError, match="pass that column through"):
        make_pipeline(StandardScaler(), GraphClassifier(EDGES)).fit(table, Y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_may_have_text_ids_and_categories(frame):
    table = frame({"who": [f"v{k}" for k in range(60)], "town": [f"t{k % 3}" for k in range(60)]})
    labels = np.array(["x", "y", "z"] * 20)
    assert GraphClassifier().fit(table[:45], labels[:45]).score(table[45:], labels[45:]) == 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_predicting_changes_nothing_and_copies_agree(form):
    table = np.column_stack([IDS, X])
    train = form(table[TRAIN])
    test = form(table[~TRAIN][:5])
    model = GraphClassifier(EDGES).fit(train, Y[TRAIN])
    expected = model.predict_proba(test)
    model.predict(form(table[~TRAIN] * [1, -9, 0, 0]))
    fitted_to_array = clone(model).fit(table[TRAIN], Y[TRAIN])
    for each in (model, pickle.loads(pickle.dumps(model)), fitted_to_array):
        assert np.array_equal(each.predict_proba(test), expected)


def test_a_vertex_with_nothing_to_go_on_gets_the_prior():
    model = GraphClassifier(EDGES).fit([0, 1, 2, 59], ["a", "a", "a", "b"])
    assert model.predict_proba([777]).tolist() == [[0.75, 0.25]]


@pytest.mark.parametrize("delay", [None, 3])
@pytest.mark.parametrize("metric", [metrics.Accuracy, metrics.CrossEntropy])
def test_river_scores_the_adapter_and_the_predictor_alike(metric, delay):
    order = np.random.default_rng(1).permutation(60).tolist()
    plain = [(vertex, vertex // 20) for vertex in order]
    rows = [({"id": vertex}, label) for vertex, label in plain]
    adapter = RiverClassifier(EDGES, vertex="id", learners="auto")
    score = evaluate.progressive_val_score(rows, adapter, metric(), delay=delay)
    direct = evaluate.progressive_val_score(plain, Predictor(EDGES), metric(), delay=delay)
    assert score.get() == direct.get() > 0
    assert adapter.predictor.counts().trials == 60
    assert adapter.predictor.counts().mistakes < 20
    assert adapter.clone().predictor.labels() == {}


def test_the_river_adapter_learns_from_the_other_keys():
    rows = [({"vertex": k, "town": f"t{k % 3}"}, k % 3) for k in range(60)]
    assert evaluate.progressive_val_score(rows, RiverClassifier(), metrics.Accuracy()).get() > 0.8


def test_a_predictor_loads_neither_river_nor_scikit_learn():
    code = "import sys, spinestream; spinestream.Predictor"
    code += "; print({'river', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
