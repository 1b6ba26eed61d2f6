"""Which rows are interactions, and what their relations, features, times and kinds are."""

import json

import networkx as nx
import pyarrow as pa
import pyarrow.parquet
import pytest

from stream_app.errors import InputError
from stream_app.events import GraphUpdate, Interaction
from stream_app.inputs.files.datasets import read_dataset
from stream_app.inputs.steps import edge_steps

PAYMENTS = """source,target,type,amount,is_fraud,time
ann,bob,pays,120.5,1,30
bob,ann,refunds,-120.5,0,40
ann,bob,pays,0,0,10
cat,cat,,NA,0,20
"""


@pytest.fixture
def said():
    return []


@pytest.fixture
def read(tmp_path, said):
    def read(text, name="edges.csv", **options):
        (tmp_path / name).write_text(text)
        return read_dataset(tmp_path / name, say=said.append, **options)

    return read


def events(dataset):
    return [event for event, _ in edge_steps(dataset.edges, dataset.edge_times)]


def warnings(said):
    return [line for line in said if line.startswith("warning")]


@pytest.mark.parametrize("timed", [False, None, True])
def test_rows_keep_direction_and_repeats_and_come_in_time_order(read, timed):
    dataset = read(PAYMENTS, timed=timed)
    assert events(dataset) == [
        Interaction("ann", "bob", "pays", {"amount": 0}, time=10),
        Interaction("cat", "cat", time=20),
        Interaction("ann", "bob", "pays", {"amount": 120.5}, time=30),
        Interaction("bob", "ann", "refunds", {"amount": -120.5}, time=40),
    ]
    assert (dataset.edge_times is None) == (timed is False)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("source,target\na,b\n", {}, False),
        ("source,target,amount\na,b,3\n", {}, False),
        ("source,target\na,b\n", {"directed": True}, True),
        ("source,target,date\na,b,2026-03-01\n", {}, True),
        ("source,target,relation\na,b,pays\n", {}, True),
        ("source,target,fee\na,b,1\n", {"edge_features": ["fee"]}, True),
        ("Source,Target,Type\na,b,Undirected\nb,c,Directed\n", {}, False),
        (PAYMENTS, {"directed": False}, False),
        (PAYMENTS, {"time_column": "none", "relation_column": "none"}, False),
        ("user,type\n1,2\n2,3\n", {"source_column": "user"}, False),
    ],
)
def test_which_tables_are_interactions(read, said, text, options, expected):
    assert (read(text, **options).edges.interactions is not None) == expected
    assert not warnings(said)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("extension", ["gml", "graphml", "gexf", "net", "json"])
def test_a_graph_is_interactions_if_it_declares_itself_directed(tmp_path, kind, extension):
    graph = kind()
    graph.add_edge("b", "a", relation="pays", amount=2.5)
    path = tmp_path / f"graph.{extension}"
    if extension == "json":
        path.write_text(json.dumps(nx.node_link_data(graph, edges="links")))
    elif extension == "net":
        nx.write_pajek(kind(graph.edges()), path)
    else:
        getattr(nx, f"write_{extension}")(graph, path)

    [event] = events(read_dataset(path))
    if kind is nx.Graph:
        assert isinstance(event, GraphUpdate)
    elif extension == "net":
        assert event == Interaction("b", "a")
    else:
        assert event == Interaction("b", "a", "pays", {"amount": 2.5})
    assert read_dataset(path, directed=False).edges.interactions is None


def test_a_networkx_edge_list_has_details_when_it_is_said_to_be_directed(read):
    text = "a b {'relation': 'pays', 'amount': 2.0, 'time': 5}\nb a {}\n"
    assert read(text).edges.interactions is None
    assert events(read(text, directed=True)) == [
        Interaction("a", "b", "pays", {"amount": 2}, time=5),
        Interaction("b", "a"),
    ]


def test_a_weight_of_zero_or_less_is_refused_only_for_a_plain_edge(read):
    text = "source,target,weight\na,b,0\nb,c,-2\n"
    assert [event.weight for event in events(read(text, directed=True))] == [0, -2]
    lengths = read(text, directed=True, weights="lengths")
    assert (lengths.edges.weights <= 0).all()
    with pytest.raises(InputError, match="is not above zero"):
        read(text)
    with pytest.raises(InputError, match="line 2: weight nan on a-b is not finite"):
        read("source,target,weight\na,b,nan\n", directed=True)


def test_only_amount_is_a_feature_unasked(read):
    assert read(PAYMENTS).edges.interactions.feature_names == ["amount"]
    asked = read(PAYMENTS, edge_features=["is_fraud", "Amount"])
    assert asked.edges.interactions.feature_names == ["is_fraud", "amount"]
    with pytest.raises(InputError, match="no column fee for --edge-feature"):
        read(PAYMENTS, edge_features=["fee"])


def test_columns_without_a_header_are_chosen_by_number(read):
    dataset = read("1,7,2,0.5\n2,8,3,1.5\n", relation_column="2", edge_features=["4"])
    assert events(dataset)[0] == Interaction("1", "2", "7", {"column 4": 0.5})


MANY_TYPES = "source,target,type\n" + "".join(f"a,b,t{row}\n" for row in range(33))


@pytest.mark.parametrize(
    ("text", "chosen", "fault"),
    [
        (MANY_TYPES, {"relation_column": "type"}, "line 34: type has 33 different values"),
        (
            "source,target,type,amount\na,b,pays,5\nb,c,pays,lots\n",
            {"edge_features": ["amount"]},
            "line 3: amount 'lots' is not a number",
        ),
        ("source,target,time\na,b,soon\n", {"time_column": "time"}, "line 2: time 'soon'"),
    ],
)
def test_an_unusable_column_is_left_out_if_guessed_and_refused_if_chosen(
    read, said, text, chosen, fault
):
    assert len(read(text).edges.sources)
    [warning] = warnings(said)
    assert "is not used as the" in warning
    assert fault in warning
    with pytest.raises(InputError, match=fault):
        read(text, **chosen)


def test_guessed_columns_may_be_ambiguous_short_or_nested(read, said, tmp_path):
    assert read("source,target,date,ts\na,b,1,2\n").edges.interactions is None
    assert "several columns could be the time" in warnings(said)[0]
    short = read("source,target,type\na,b,pays\nb,c\n")
    assert short.edges.interactions.relations == ["pays", ""]
    table = pa.table({"source": ["a"], "target": ["b"], "type": [["x", "y"]]})
    pyarrow.parquet.write_table(table, tmp_path / "edges.parquet")
    assert read_dataset(tmp_path / "edges.parquet").edges.ids == ["a", "b"]


def test_one_id_of_two_kinds_is_two_vertices(read, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("vertex,label\n0,ok\nitem:0,bad\n")
    dataset = read("source,target\n0,0\n1,0\n", labels=labels, target_kind="item")
    assert sorted(dataset.edges.ids) == ["0", "1", "item:0"]
    first, _ = events(dataset)
    assert (first.add_edges[0].source, first.add_edges[0].target) == ("0", "item:0")
    assert first.kinds == {"item": ["item:0"]}
    assert first.repeated_edges == "max"


def test_several_files_join_their_relations_features_and_kinds(tmp_path):
    payments = tmp_path / "payments.csv"
    payments.write_text("source,target,type,amount\nann,bob,pays,3\n")
    devices = tmp_path / "devices.csv"
    devices.write_text("source,target,target_kind\nbob,ann,device\n")
    assert events(read_dataset((payments, devices))) == [
        Interaction("ann", "bob", "pays", {"amount": 3}),
        Interaction("bob", "ann", target_kind="device"),
    ]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"target_kind": "a:b"}, "has a colon"),
        ({"source_kind": ""}, "is empty"),
        ({"directed": False, "relation_column": "type"}, "which --undirected turns off"),
        ({"edge_features": "amount"}, "as a list"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(read, options, fault):
    with pytest.raises(InputError, match=fault):
        read(PAYMENTS, **options)
