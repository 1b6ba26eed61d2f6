"""Label, point and event files, and the CSV that is written."""

import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.errors import InputError
from stream_app.events import Invalid, Query
from stream_app.graph.edges import EdgeList
from stream_app.inputs.files.events import read_events
from stream_app.inputs.files.labels import read_labels
from stream_app.inputs.files.output import atomic, write_csv
from stream_app.inputs.files.points import read_points

EDGES = EdgeList.of([("a", "b", 1.0), ("b", "c", 1.0)])


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "vertex,label\na,1\nc,-1\n",
        "a 1\nc -1",
        "\ufeffKnown accounts;\r\n\r\nClass;Node\r\n1;a\r\n;b\r\n-1;c\r\n",
        "id\tnote\tLABEL\na\tx y\t1\nc\t\t-1\n",
    ],
)
def test_the_usual_ways_to_save_labels_read_alike(saved, text):
    assert read_labels(saved(text), EDGES, print).labels == [("a", "1"), ("c", "-1")]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("vertex,label\nA,x\nB,y\n", "none of its ids (A, B) matches a vertex"),
        ("vertex,label\na,x\nz,y\n", "added 1 vertex without edges"),
        ("vertex,label\na,Fraud\nb,fraud\n", "different classes"),
    ],
)
def test_likely_slips_in_labels_get_a_warning(saved, text, warning):
    said = []
    read_labels(saved(text), EDGES, said.append)
    assert warning in said[-1]


@pytest.mark.parametrize(
    "text",
    [
        "vertex,x,y,label\np,0.5,1,a\nq,2,3,\n",
        "Readings\n\nLabel;X;Y;Vertex\na;0,5;1;p\n\n;2;3;q\n",
        ",x,y,label\np,.5,1,a\nq,2,3e0,\n",
    ],
)
def test_the_usual_ways_to_save_points_read_alike(saved, text):
    points = read_points(saved(text))
    assert (points.ids, points.coordinates.tolist(), points.labels) == (
        ["p", "q"],
        [[0.5, 1], [2, 3]],
        ["a", None],
    )


@pytest.mark.parametrize(
    ("cell", "fault"),
    [("", "the value is missing"), ("tall", "tall is not a number"), ("nan", "nan is not finite")],
)
def test_a_bad_coordinate_is_named_by_row_and_column(saved, cell, fault):
    with pytest.raises(InputError, match=f"line 3, column y: {fault}"):
        read_points(saved(f"x,y,z\n1,2,3\n4,{cell},6\n"))


@pytest.mark.parametrize(
    "cell", ["-1,200.5", "-1.200,5", "−1\u00a0200,5", "-1'200.5", "－１２００．５"]
)
def test_a_number_is_read_as_spreadsheets_show_it(saved, cell):
    assert read_points(saved(f"x;y\n{cell};2\n")).coordinates.tolist() == [[-1200.5, 2]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p;1,200;2", "line 2, column x: 1,200 is ambiguous"),
        ("p;1,20,0;2", "line 2, column x: 1,20,0 is not a number"),
        ("p;1;2\nq;3;4\nTotal;4;6", "line 4: the last row, Total, looks like a sum"),
    ],
)
def test_what_might_be_misread_as_a_point_is_refused(saved, rows, message):
    with pytest.raises(InputError, match=message):
        read_points(saved(f"vertex;x;y\n{rows}\n"))


def test_indented_json_is_named_as_the_cause(saved):
    (first, where), *_ = read_events(saved('[\n  {"type": "query", "vertex": 1}\n]\n'))
    assert (where, "must not span lines" in first.reason) == ("line 1", True)


def test_arrays_are_read_but_never_unpickled(tmp_path):
    path = tmp_path / "points.npy"
    np.save(path, [[1, 2], [3, 4]])
    assert read_points(path).ids == ["0", "1"]
    for array, message in (
        ([[1, 2], [3, np.nan]], "row 1, column 1"),
        (np.array([{}]), "not a .npy array of numbers"),
    ):
        np.save(path, array)
        with pytest.raises(InputError, match=message):
            read_points(path)


def test_a_bad_event_line_is_placed_and_the_rest_goes_on(saved):
    text = (
        '\ufeff{"type":"query","vertex":1}\r\n\r\n# '
        'note\r\n{oops\r\n[{"type":"query","vertex":2}, 3]'
    )
    places = [(type(event), where) for event, where in read_events(saved(text))]
    assert places == [
        (Query, "line 1"),
        (Invalid, "line 4"),
        (Query, "line 5, index 0"),
        (Invalid, "line 5, index 1"),
    ]


@given(
    st.lists(
        st.text("=+-@'\",;#% \ta1\n", min_size=1, max_size=5), min_size=1, max_size=4, unique=True
    )
)
def test_written_text_is_no_formula_and_reads_back_exactly(tmp_path, texts):
    rows = [(text, text) for text in texts]
    write_csv(tmp_path / "out.csv", ("vertex", "label"), rows)
    assert read_labels(tmp_path / "out.csv", EDGES, lambda _: None).labels == rows
    for row in list(csv.reader((tmp_path / "out.csv").open(newline=""))):
        assert not row[0].lstrip().startswith(("=", "+", "-", "@")) or re.fullmatch(
            r"[+-][\d,]+", row[0]
        )


def test_a_failed_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as out:
        out.write(b"new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
