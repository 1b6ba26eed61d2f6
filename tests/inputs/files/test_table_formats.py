"""Tables as other tools store them: Parquet's types and indexes, JSON, and unusual headers."""

from datetime import datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.errors import InputError
from stream_app.graph.edges import EdgeList
from stream_app.inputs.files.columns import LABEL, SOURCE, TARGET, VERTEX
from stream_app.inputs.files.features import read_features
from stream_app.inputs.files.graphs import read_graph
from stream_app.inputs.files.labels import read_labels
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.table import open_table

ID = UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")


def columns(path, keys=(VERTEX, LABEL), numeric=False):
    table = open_table(path, Layout(), keys, numeric)
    rows = table.read(*range(table.width))
    names = table.header or range(table.width)
    return {name: rows.cells[at].to_pylist() for at, name in enumerate(names)}


@pytest.fixture
def parquet(tmp_path):
    return tmp_path / "table.parquet"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pa.array([ID.bytes, None], pa.uuid()), [str(ID), ""]),
        (pa.array([b"\xff\x01", "zoë".encode(), None]), ["0xff01", "zoë", ""]),
        (pa.array([b"\0\0", b"\xab\xcd"], pa.binary(2)), ["0x0000", "0xabcd"]),
        (pa.array(np.array([1.5, 2, np.nan], np.float16)), ["1.5", "2", ""]),
        (
            pa.array([Decimal(1), Decimal(0), Decimal(10**20), None], pa.decimal128(38, 10)),
            ["1", "0", str(10**20), ""],
        ),
        (pa.array([Decimal("10.05"), Decimal("-100")], pa.decimal128(9, 2)), ["10.05", "-100"]),
    ],
)
def test_a_parquet_type_is_spelled_as_in_csv(parquet, values, texts, store_schema):
    pq.write_table(pa.table({"id": values}), parquet, store_schema=store_schema)
    assert columns(parquet) == {"id": texts}


def test_an_int96_date_may_be_far_ahead(parquet):
    table = pa.table({"time": [datetime(9999, 12, 31)]})
    pq.write_table(table, parquet, use_deprecated_int96_timestamps=True, store_schema=False)
    assert columns(parquet)["time"][0].startswith("9999-12-31 00:00:00")


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(5, 9, 2), pd.RangeIndex(5, 9, 2, name="who"), pd.Index(["5", "7"], name="who")],
)
@pytest.mark.parametrize("numeric", [True, False])
def test_a_pandas_index_is_the_first_column(parquet, index, numeric):
    pd.DataFrame({"x": [0.5, 1.5]}, index).to_parquet(parquet)
    assert list(columns(parquet, numeric=numeric).values()) == [["5", "7"], ["0.5", "1.5"]]


@pytest.mark.parametrize("ids", [["a", "b"], [70, 30]])
@pytest.mark.parametrize("numeric", [True, False])
def test_row_numbers_do_not_displace_stored_ids(parquet, ids, numeric):
    pd.DataFrame({"who": ids, "x": [0.5, 1.5]}).to_parquet(parquet)
    assert list(columns(parquet, numeric=numeric)) == ["who", "x"]


@pytest.mark.parametrize(
    ("stored", "has_index"),
    [
        ({"age": [30, 30, 41]}, True),
        ({"who": [30, 30, 41], "time": [1, 2, 1]}, False),
        ({"x": [0.5, 1.5, 2.5], "sample_id": ["a", "b", "c"]}, False),
    ],
)
def test_row_numbers_are_the_ids_where_no_column_can_be(parquet, stored, has_index):
    pd.DataFrame(stored).to_parquet(parquet)
    assert (["0", "1", "2"] in columns(parquet, numeric=True).values()) == has_index


def test_a_range_that_no_longer_fits_the_rows_is_not_used(parquet):
    frame = pd.DataFrame({"x": [0.5, 1.5]}, pd.RangeIndex(2, name="id"))
    pq.write_table(pa.Table.from_pandas(frame).slice(1), parquet)
    assert columns(parquet) == {"x": ["1.5"]}


@pytest.mark.parametrize(
    "text",
    [
        '{"vertex": "007", "label": 1.0}\n\n{"label": null, "vertex": 9007199254740993}\n',
        '[{"vertex": "007", "label": 1},\n {"vertex": 9007199254740993}]',
    ],
)
def test_json_records_are_rows(saved, text):
    expected = {"vertex": ["007", "9007199254740993"], "label": ["1", ""]}
    assert columns(saved(text, "table.jsonl")) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"a": "x", "b": "y"}', "table.json"),
        ('{"vertex": "a", "label": ["x"]}', "table.jsonl"),
        ('{"vertex": "\\ud800", "label": "x"}', "table.jsonl"),
        ('{"vertex": "a", "label": "x"}\n{"vertex"', "table.jsonl"),
        ('[["a", "x"]]', "table.json"),
        ('{"vertex":"a","label":"x"}\n', "table.txt"),
    ],
)
def test_json_that_is_no_table_is_refused(saved, text, name):
    with pytest.raises(InputError, match="JSON"):
        columns(saved(text, name))


@pytest.mark.parametrize("header", ["account,verdict", "wallet_id,verdict", "who,is_bad"])
def test_one_telling_name_makes_a_header(saved, header):
    assert list(columns(saved(f"{header}\na,bad\nb,good\n"))) == header.split(",")


def test_a_word_above_true_and_false_is_a_header(saved):
    assert list(columns(saved("who,flagged\na,True\nb,False\n"))) == ["who", "flagged"]


def test_the_last_column_may_be_a_list_of_numbers(saved):
    text = "from,to,features\na,b,1,2\nb,c,3,4\n"
    assert columns(saved(text + text), (SOURCE, TARGET))["features_2"] == ["2", "4", "2", "4"]


@pytest.mark.parametrize("header", ["user_id,item_id,feature_list", "u,i,ts"])
def test_a_short_header_is_no_title(saved, header):
    found = columns(saved(f"{header}\n0,7,3,0.5,0.5\n1,8,4,0.5,0.5\n"), (SOURCE, TARGET))
    assert list(found)[:3] == header.split(",")


@pytest.mark.parametrize(
    "text",
    [
        "user_id,item_id\n0,7,3\n1,8,4\n",
        "from,to,weight\na,b,1,5\nb,c,2,5\n",
        "from,to,amount,fee\na,b,1,200.5,0.5\nb,c,2,300.5,0.5\n",
        'from to weight\n"1" 5 6 0.5\n"2" 6 7 0.5\n',
    ],
)
def test_rows_that_are_too_long_for_another_reason_are_refused(saved, text):
    with pytest.raises(InputError, match=r"line 2: .* name every column"):
        columns(saved(text), (SOURCE, TARGET))


def test_a_chosen_range_holds_the_vertices_of_labels_and_features(parquet):
    graph = EdgeList.of([("5", "7", 1.0), ("7", "9", 1.0)])
    index = pd.RangeIndex(5, 11, 2)
    pd.DataFrame({"label": ["x", "y", "x"], "note": [1, 2, 3]}, index).to_parquet(parquet)
    assert read_labels(parquet, graph, print).labels == [("5", "x"), ("7", "y"), ("9", "x")]
    pd.DataFrame({"age": [31, 45, 60], "x": [0.5, 1, 2]}, index).to_parquet(parquet)
    assert read_features(parquet, print, ids=graph.ids).vertices == ["5", "7", "9"]


def test_the_row_numbers_of_a_slice_do_not_displace_stored_ids(parquet):
    graph = EdgeList.of([("a", "b", 1.0), ("b", "c", 1.0)])
    pd.DataFrame({"who": list("zabc"), "x": [0, 1, 0, 1]})[1:].to_parquet(parquet)
    assert read_labels(parquet, graph, print).labels == [("a", "1"), ("b", "0"), ("c", "1")]
    assert read_features(parquet, print, ids=graph.ids).vertices == ["a", "b", "c"]
    assert read_features(parquet, print).vertices == ["a", "b", "c"]


def test_a_named_range_is_no_end_of_an_edge(parquet):
    frame = pd.DataFrame({"p": ["a", "b"], "q": ["b", "c"]}, pd.RangeIndex(2, name="row"))
    frame.to_parquet(parquet)
    assert read_graph(parquet, GraphOptions(), print).edges.ids == ["a", "b", "c"]
