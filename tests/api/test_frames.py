import random
from datetime import datetime

import networkx as nx
import pandas as pd
import polars as pl
import pytest

import spinestream
import stream_app
from spinestream import InputError, Predictor

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def test_both_names_give_the_same_things():
    assert all(
        getattr(spinestream, name) is getattr(stream_app, name) for name in stream_app.__all__
    )


@FRAMES
def test_frames_go_in_and_a_frame_comes_out(frame):
    edges = frame({"Weight": [1.0, 9.0, 1.0], "to": [2, 3, 8], "from": [1, 2, 7]})
    model = Predictor(
        edges, labels=frame({"id": [1, 3, 7], "class": ["x", "y", None]}), positive="y"
    )
    found = model.predict_many()
    assert type(found) is frame
    rows = zip(found["vertex"], found["label"], found["score"], strict=True)
    answers = {vertex: (label, score) for vertex, label, score in rows}
    assert sorted(answers) == [2, 7, 8]
    assert answers[2] == ("y", model.score_one(2))
    assert all(pd.isna(cell) for cell in (*answers[7], *answers[8]))


@FRAMES
def test_wide_and_long_features_agree(frame):
    wide = frame({"vertex": ["a", "b"], "age": [3.0, None], "country": [None, "de"]})
    long = frame({"vertex": ["a"], "feature": ["age"], "value": [3.0]})
    from_wide = Predictor(features=wide)._graph.features
    from_long = Predictor(features=long)._graph.features
    assert from_wide.values(0) == from_long.values(0) == {"age": 3}
    assert from_wide.values(1) == {"country": "de"}


def test_many_predictions_keep_the_callers_values():
    model = Predictor([("a", 7), ("b", "7")], labels={"a": 0, "b": "0"}, learners=["spine"])

    def predicted(vertices):
        found = model.predict_many(vertices, frame="pandas")
        return dict(zip(found["vertex"], found["label"], strict=True))

    assert predicted(None) == predicted([7, "7"]) == {7: 0, "7": "0"}
    assert predicted([7, "7", "unknown"]) == {7: 0, "7": "0", "unknown": None}
    with pytest.raises(InputError, match="not hashable"):
        predicted([7, [7]])


def test_an_index_gives_the_ids():
    points = pd.DataFrame({"x": [0.0, 1, 50, 51]}, index=list("abyz"))
    model = Predictor.from_points(points, knn=1)
    model.learn_many(pd.Series({"a": "low", "z": "high"}))
    assert dict(model.predict_many()[["vertex", "label"]].to_numpy()) == {"b": "low", "y": "high"}
    assert Predictor(features=points).vertices() == list("abyz")


@FRAMES
def test_a_text_column_among_points_has_a_way_out(frame):
    points = frame({"x": [0.0, 1.0], "place": ["a", "b"]})
    with pytest.raises(InputError, match="pass vertices='place'"):
        Predictor.from_points(points, knn=1)
    assert Predictor.from_points(points, vertices="place", knn=1).vertices() == ["a", "b"]


@FRAMES
def test_columns_that_could_be_anything_are_refused(frame):
    with pytest.raises(InputError, match="pass source_column and target_column"):
        Predictor(frame({"a": [1], "b": [2], "c": [3]}))


def test_a_frames_times_age_its_edges():
    times = pd.to_datetime(["2026-03-09", "2026-03-01", "2026-03-05"])
    edges = pd.DataFrame({"source": [1, 3, 1], "target": [2, 4, 2], "time": times})
    assert Predictor(edges, edge_lifetime="7d").vertices() == [1, 2]


def test_networkx_attributes_are_read_and_a_mistyped_one_is_named():
    graph = nx.karate_club_graph()
    del graph.nodes[0]["club"]
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    model = Predictor.from_networkx(graph, label="club", features=["degree"])
    assert model.predict_one(0) == "Mr. Hi"
    assert "features" in model.explain_one(0).parts
    for typo in ({"weight": "wieght"}, {"features": ["degre"]}, {"label": "clubs"}):
        with pytest.raises(InputError, match="has the attribute"):
            Predictor.from_networkx(graph, **typo)


def test_repeated_edges_add_up_from_the_start():
    model = Predictor(
        [("a", "x"), ("a", "x"), ("x", "a"), ("b", "x", 2)],
        repeated_edges="sum",
        learners="neighbours",
    )
    model.learn_many({"b": "B", "a": "A"})
    assert model.predict_one("x") == "A"


@FRAMES
@pytest.mark.parametrize(
    "times",
    [
        [20, 10, None],
        ["2026-03-10", "2026-03-01", None],
        ["13/03/2026", "14/02/2026", None],
        [datetime(2026, 3, 10), datetime(2026, 3, 1), None],
    ],
)
def test_a_frames_latest_label_in_time_stands(frame, times):
    labels = frame({"vertex": ["a", "a", "b"], "label": ["fraud", "ok", "ok"], "time": times})
    assert Predictor([("a", "b")], labels=labels).labels() == {"a": "fraud", "b": "ok"}


@FRAMES
def test_compare_learns_nothing_from_the_label_column_among_the_features(frame):
    draw = random.Random(0)
    table = frame(
        {"vertex": list(range(200)), "age": [3] * 200, "label": draw.choices("xy", k=200)}
    )
    with pytest.warns(UserWarning, match="left out feature label"):
        (row,) = spinestream.compare(None, table, table, learners="auto", repeats=1)
    assert row["error"] > 0.35


@FRAMES
@pytest.mark.parametrize("classes", [("x", "y"), (0, 1), (False, True)])
@pytest.mark.parametrize("order", ["together", "features first", "labels first"])
def test_a_predictor_leaves_the_label_column_out_of_its_features(frame, classes, order):
    columns = {"vertex": list("abcd"), "age": [3, 4, 5, 6], "class": [*classes, *classes]}
    known = frame({name: cells[:3] for name, cells in columns.items()})
    with pytest.warns(UserWarning, match="left out feature class"):
        if order == "together":
            model = Predictor(features=frame(columns), labels=known)
        elif order == "features first":
            model = Predictor(features=frame(columns))
            model.learn_many(known)
        else:
            model = Predictor(labels=known)
            model.set_features_many(frame(columns))
    assert [model._graph.features.values(vertex) for vertex in range(4)] == [
        {"age": age} for age in columns["age"]
    ]


def test_labels_without_a_column_are_found_among_the_features_too():
    table = pd.DataFrame({"age": range(60), "bad": [0, 1] * 30})
    for labels in (table["bad"][:4], table["bad"].to_dict(), table["bad"].items()):
        with pytest.warns(UserWarning, match="left out feature bad"):
            model = Predictor(features=table, labels=labels)
        assert (model._graph.features.values(59), model.labels()[3]) == ({"age": 59}, 1)
