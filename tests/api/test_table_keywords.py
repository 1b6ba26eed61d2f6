"""A frame is read as a file is, with a keyword for each flag."""

import argparse

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from spinestream import InputError, Predictor
from stream_app.api.table_keywords import FileKeywords
from stream_app.cli.flags import dataset

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
DAYS = ["2020-01-01", "2024-03-01", "2024-03-02"]


def features_of(model, vertex):
    return model._graph.features.values(model._graph.index[str(vertex)])


def test_every_flag_that_reads_a_table_has_a_keyword():
    parser = argparse.ArgumentParser()
    dataset.add_dataset_arguments(parser)
    of_points = argparse.ArgumentParser()
    dataset.add_point_arguments(of_points)
    flags = set(vars(parser.parse_args([]))) - set(vars(of_points.parse_args([])))
    others = {"edges", "labels", "features", "weights", "edge_feature"}
    assert flags - set(FileKeywords.__annotations__) == others


@FRAMES
def test_a_refusal_names_the_keyword_that_settles_it(frame):
    edges = frame({"source": [1, 2, 3], "target": [2, 3, 4], "sent": DAYS, "paid": DAYS})
    with pytest.raises(InputError, match="time_column='none'"):
        Predictor(edges, edge_lifetime="30d")
    assert Predictor(edges, edge_lifetime="30d", time_column="paid").vertices() == [2, 3, 4]
    labels = frame({"id": [1, 2], "account_id": [4, 1], "label": ["x", "y"]})
    with pytest.raises(InputError, match="choose with vertex_column"):
        Predictor(edges, labels=labels)
    assert Predictor(edges, labels=labels, vertex_column="account_id").labels() == {4: "x", 1: "y"}


@FRAMES
def test_an_update_takes_its_edges_at_their_own_times(frame):
    model = Predictor(edge_lifetime="30d")
    model.update(add_edges=frame({"source": [3, 2, 1], "target": [4, 3, 2], "time": DAYS[::-1]}))
    assert sorted(model.vertices()) == [2, 3, 4]


@FRAMES
def test_whole_number_ids_in_a_column_are_not_the_row_numbers(frame):
    table = frame({"customer_id": [2, 0, 1], "age": [30, 40, 50]})
    assert features_of(Predictor(features=table), 2) == {"age": 30}
    assert features_of(Predictor([(0, 1), (1, 2)], features=table), 2) == {"age": 30}
    points = frame({"customer_id": [7, 8, 9], "x": [0.0, 1, 2]})
    assert Predictor.from_points(points, knn=1).vertices() == [7, 8, 9]


def test_every_type_of_a_frames_column_is_a_quantity_or_a_category():
    table = pd.DataFrame(
        {
            "opened": pd.to_datetime(["1970-01-02 01:00+01:00"]),
            "idle": pd.to_timedelta(["90s"]),
            "band": pd.cut([3], [0, 5]),
            "zip": ["02139"],
            "new": [True],
            "vector": [[0.5, 2]],
        },
        index=["a"],
    )
    assert features_of(Predictor(features=table), "a") == {
        "opened": 86_400,
        "idle": 90,
        "band": "0 to 5",
        "zip": "02139",
        "new": "true",
        "vector[0]": 0.5,
        "vector[1]": 2,
    }


def test_an_index_of_any_shape_is_columns():
    paid = pd.DataFrame({"payer": list("aab"), "payee": list("bbc"), "day": pd.to_datetime(DAYS)})
    assert Predictor(paid.groupby(["payer", "payee"]).size()).vertices() == list("abc")
    by_day = paid.assign(payer=list("xab")).set_index("day")
    assert "x" not in Predictor(by_day, edge_lifetime="9d").vertices()
    states = pd.DataFrame({"sensor": "a", "time": DAYS[::-1], "state": list("zyx")})
    series = states.set_index(["sensor", "time"])["state"]
    assert Predictor(labels=series, labelling="changing").labels() == {"a": "z"}
    assert Predictor(labels=pd.Series({(0, 1): "x"})).labels() == {(0, 1): "x"}
    matrix = pd.DataFrame([[1, 0], [0, 1]], index=["a", "b"], columns=["b", "a"])
    assert Predictor.from_matrix(matrix).vertices() == ["a", "b"]


def test_python_warns_and_refuses_where_the_commands_do():
    with pytest.warns(UserWarning, match="none of its ids") as said:
        Predictor([(1, 2)], features={"1": {"age": 3}})
    assert said[0].filename == __file__
    with pytest.warns(UserWarning, match="no label is 'bad'"):
        Predictor([(1, 2)], labels={1: "fraud"}, positive="bad")
    with pytest.warns(UserWarning, match="pass unlabelled"):
        Predictor([(1, 2)], labels={1: "x", 2: "unknown"})
    assert Predictor([(1, 2)], labels={1: "x", 2: -1}, unlabelled=[-1]).labels() == {1: "x"}
    with pytest.raises(InputError, match="measurements"):
        Predictor([(1, 2)], labels=pd.Series({1: 20.1, 2: 20.2}))
