import networkx as nx
import pandas as pd
import polars as pl
import pytest

import spinestream
import stream_app
from spinestream import InputError, Predictor

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def test_both_names_give_the_same_things():
    assert all(getattr(spinestream, name) is getattr(stream_app, name) for name in stream_app.__all__)


@FRAMES
def test_frames_go_in_and_a_frame_comes_out(frame):
    edges = frame({"Weight": [1.0, 9.0, 1.0], "to": [2, 3, 8], "from": [1, 2, 7]})
    model = Predictor(edges, labels=frame({"id": [1, 3, 7], "class": ["x", "y", None]}), positive="y")
    found = model.predict_many()
    assert type(found) is frame
    rows = sorted(
        zip(*(list(found[name]) for name in ("vertex", "label", "score")), strict=True), key=lambda row: row[0]
    )
    assert rows[0] == (2, "y", model.score_one(2))
    assert [(vertex, pd.isna(label), pd.isna(score)) for vertex, label, score in rows[1:]] == [(7, 1, 1), (8, 1, 1)]


@FRAMES
def test_wide_and_long_features_agree(frame):
    wide = frame({"vertex": ["a", "b"], "age": [3.0, None], "country": [None, "de"]})
    long = frame({"vertex": ["a"], "feature": ["age"], "value": [3.0]})
    stores = [Predictor(features=each)._graph.features for each in (wide, long)]
    assert (stores[0].values(0), stores[0].values(1), stores[1].values(0)) == (
        {"age": 3},
        {"country": "de"},
        {"age": 3},
    )


def test_an_index_gives_the_ids():
    points = pd.DataFrame({"x": [0.0, 1, 50, 51]}, index=list("abyz"))
    model = Predictor.from_points(points, knn=1)
    model.learn_many(pd.Series({"a": "low", "z": "high"}))
    assert dict(model.predict_many()[["vertex", "label"]].to_numpy()) == {"b": "low", "y": "high"}
    assert Predictor(features=points).vertices() == list("abyz")


@FRAMES
def test_a_text_column_among_points_has_a_way_out(frame):
    points = frame({"x": [0.0, 1.0], "sensor": ["a", "b"]})
    with pytest.raises(InputError, match="pass vertices='sensor'"):
        Predictor.from_points(points, knn=1)
    assert Predictor.from_points(points, vertices="sensor", knn=1).vertices() == ["a", "b"]


@FRAMES
def test_columns_that_could_be_anything_are_refused(frame):
    with pytest.raises(InputError, match="which of the columns"):
        Predictor(frame({"a": [1], "b": [2], "c": [3]}))


def test_a_frames_times_age_its_edges():
    edges = pd.DataFrame({"source": [1, 3], "target": [2, 4], "time": pd.to_datetime(["2026-03-09", "2026-03-01"])})
    assert Predictor(edges, edge_lifetime="7d").vertices() == [1, 2]


def test_networkx_attributes_are_read_and_a_mistyped_one_is_named():
    graph = nx.karate_club_graph()
    del graph.nodes[0]["club"]
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    model = Predictor.from_networkx(graph, label="club", features=["degree"])
    assert (model.predict_one(0), "features" in model.explain_one(0).parts) == ("Mr. Hi", True)
    for typo in ({"weight": "wieght"}, {"features": ["degre"]}, {"label": "clubs"}):
        with pytest.raises(InputError, match="has the attribute"):
            Predictor.from_networkx(graph, **typo)


def test_repeated_edges_add_up_from_the_start():
    model = Predictor([("a", "x"), ("a", "x"), ("x", "a"), ("b", "x", 2)], repeated_edges="sum", learners="neighbours")
    model.learn_many({"b": "B", "a": "A"})
    assert model.predict_one("x") == "A"
