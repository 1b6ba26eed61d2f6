"""Interactions and kinds from Python follow the rules of a file."""

from datetime import UTC, datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from same_graph import assert_same_graph
from stream_app import EventError, InputError, Predictor
from stream_app.api.table_keywords import TableKeywords, table_options
from stream_app.api.tables import dataset_of
from stream_app.events import Settings
from stream_app.state.files import load

PAYMENTS = {
    "source": ["ann", "bob", "ann", "bob", "cat"],
    "target": ["bob", "ann", "bob", "7", "7"],
    "target_kind": [None, None, None, "device", "device"],
    "type": ["pays", "refund", "pays", "uses", "uses"],
    "amount": [120.5, -20.0, 0.0, None, None],
    "abroad": [True, False, None, None, None],
    "time": [datetime(2026, 3, day, tzinfo=UTC) for day in (1, 3, 2, 4, 5)],
}


def payment_rows():
    return [dict(zip(PAYMENTS, row, strict=True)) for row in zip(*PAYMENTS.values(), strict=True)]


def payment_graph(kind=nx.MultiDiGraph):
    return kind([(row.pop("source"), row.pop("target"), row) for row in payment_rows()])


def one_by_one(**settings):
    model = Predictor(**settings)
    for row in sorted(payment_rows(), key=lambda row: row["time"]):
        features = {"abroad": row.pop("abroad"), "amount": row.pop("amount")}
        model.interact(relation=row.pop("type"), features=features, **row)
    return model


def in_two_frames(**settings):
    model = Predictor(**settings)
    frame = pd.DataFrame(PAYMENTS)
    model.interact_many(frame[:3], edge_features=["abroad"])
    model.interact_many(frame[3:], edge_features=["abroad"])
    return model


WAYS = {
    "pandas": lambda **more: Predictor(pd.DataFrame(PAYMENTS), edge_features=["abroad"], **more),
    "polars": lambda **more: Predictor(pl.DataFrame(PAYMENTS), edge_features=["abroad"], **more),
    "pyarrow": lambda **more: Predictor(pa.table(PAYMENTS), edge_features=["abroad"], **more),
    "interact": one_by_one,
    "interact_many": in_two_frames,
}


@pytest.fixture
def from_file(cli, tmp_path):
    def graph(*flags):
        pd.DataFrame(PAYMENTS).to_csv(tmp_path / "paid.csv", index=False)
        files = "--edges", tmp_path / "paid.csv", "--save-state", tmp_path / "state"
        assert cli("replay", *files, "--edge-feature", "abroad", *flags).status == 0
        return load(tmp_path / "state").graphs["default"].graph

    return graph


@pytest.mark.parametrize("way", WAYS)
def test_python_gives_the_graph_of_a_file(from_file, way):
    assert_same_graph(WAYS[way]()._graph, from_file())
    assert_same_graph(WAYS[way](edge_lifetime="30d")._graph, from_file("--edge-lifetime", "30d"))


def test_a_directed_networkx_graph_gives_the_graph_of_a_file(from_file):
    model = Predictor.from_networkx(payment_graph(), edge_features=["abroad"])
    assert_same_graph(model._graph, from_file())


def test_compare_and_backtest_read_a_networkx_graphs_attributes():
    dataset = dataset_of(
        payment_graph(),
        {"ann": "ok"},
        None,
        Settings(),
        timed=True,
        options=table_options({}, TableKeywords),
    )
    interactions = dataset.edges.interactions
    assert interactions.relations == ["pays", "refund", "uses"]
    np.testing.assert_equal(interactions.features[:, 0], [120.5, 0, -20, np.nan, np.nan])
    assert list(dataset.edges.kinds) == ["device"]


def test_what_makes_rows_interactions():
    def counted(model):
        activity = model._graph.activity
        return 0 if activity is None else activity.interactions

    pairs = [(1, 2), (2, 1), (1, 2, 3.0)]
    assert counted(Predictor(pairs)) == 0
    assert counted(Predictor(pairs, directed=True)) == 3
    assert counted(Predictor(pd.DataFrame(PAYMENTS), undirected=True)) == 0
    assert counted(Predictor(pd.DataFrame(PAYMENTS)[["source", "target", "amount"]])) == 0
    assert counted(Predictor.from_networkx(payment_graph(nx.MultiGraph))) == 0
    assert counted(Predictor.from_networkx(payment_graph(), undirected=True)) == 0
    assert counted(Predictor.from_matrix([[0, 1], [2, 0]])) == 0
    assert counted(Predictor.from_matrix([[0, 1], [-2, 0]], directed=True)) == 2
    assert counted(Predictor(pd.DataFrame(PAYMENTS)[:0], edge_lifetime="1d")) == 0


def test_columns_may_have_other_names():
    frame = pd.DataFrame(
        {"payer": [1], "how": ["card"], "payee": [2], "amount": [9000], "fee": [2]}
    )
    graph = Predictor(frame, relation_column="how", edge_features=["fee"])._graph
    assert graph.activity.relations == ["card"]
    assert graph.activity.feature_names == ["fee", "amount"]
    assert graph.neighbours(graph.index["1"])[1].tolist() == [1.0]


def test_a_guessed_column_that_cannot_be_used_gives_a_warning():
    frame = pd.DataFrame({"source": [1], "target": [2], "time": ["soon"]})
    with pytest.warns(UserWarning, match="time is not used as the time: the edges' row 1"):
        assert Predictor(frame).vertices() == [1, 2]


def test_a_refund_and_a_zero_count_and_lower_no_weight():
    model = Predictor(labels={"f": "fraud"})
    for weight in (9000, -9000, 0):
        model.interact("x", "f", weight=weight)
    model.interact("new", "f", weight=0)
    graph = model._graph
    assert graph.activity.interactions == 4
    assert graph.neighbours(graph.index["x"])[1].tolist() == [9000]
    assert model.predict_one("new") == "fraud"


def test_vertices_with_a_kind_are_listed_only_when_asked_for(tmp_path):
    uses = [(0, 0), (1, 0), (2, 0), (2, 1), (3, 1), (3, 2), (4, 2)]
    Predictor(uses, target_kind="device", labels={0: "fraud", 4: "ok"}, positive="fraud").save(
        tmp_path / "state"
    )
    model = Predictor.load(tmp_path / "state")
    devices = {"device:0", "device:1", "device:2"}
    assert set(dict(model.rank())) == set(model.suggest()) == {1, 2, 3}
    assert set(dict(model.rank(kind="device"))) == set(model.suggest(kind="device")) == devices
    assert model.rank(1, offset=1) == model.rank()[1:2]
    assert set(model.predict_many()["vertex"]) == {1, 2, 3}
    assert set(model.predict_many(kind="device")["vertex"]) == devices


def test_a_networkx_vertex_keeps_its_label_when_it_gains_a_kind():
    graph = nx.DiGraph([("ann", 7)])
    graph.add_node("alone")
    graph.nodes[7]["verdict"] = "stolen"
    model = Predictor.from_networkx(graph, label="verdict", target_kind="card")
    assert set(model.vertices()) == {"ann", "card:7", "alone"}
    assert model.labels() == {"card:7": "stolen"}


def test_many_expiring_rows_keep_their_values():
    frame = pd.DataFrame({"source": range(200), "target": range(1, 201), "time": range(200)})
    model = Predictor(frame, features={0: {"age": 3}}, edge_lifetime="1d")
    assert sorted(model.vertices()) == list(range(201))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"features": {"amount": "lots"}}, "edge feature 'amount' is 'lots'"),
        ({"weight": float("nan")}, "is not a finite number$"),
        ({"target_kind": "a:b"}, "has a colon"),
        ({"time": "soon"}, "soon"),
    ],
)
def test_a_bad_interaction_changes_nothing(keywords, message):
    model = Predictor()
    with pytest.raises(EventError, match=message):
        model.interact("ann", "bob", **keywords)
    assert model.vertices() == []


def test_a_column_that_is_named_must_exist():
    with pytest.raises(InputError, match="no column fee for edge_features"):
        Predictor(pd.DataFrame(PAYMENTS), edge_features=["fee"])
    with pytest.raises(InputError, match="give the edges as a data frame"):
        Predictor([(1, 2)], relation_column="how")
