"""Which rows and columns of a feature table name vertices."""

import pytest

from stream_app.errors import InputError
from stream_app.inputs.files.features import FeatureOptions, read_features


def vertices_of(tmp_path, text, ids, **options):
    path = tmp_path / "features.csv"
    path.write_text(text)
    return read_features(path, print, FeatureOptions(**options), ids).vertices


def test_a_last_row_of_totals_is_no_vertex_unless_the_graph_has_it(tmp_path):
    text = "vertex,amount\na,1\nb,2\nTotal,3\n"
    assert vertices_of(tmp_path, text, ["a", "b"]) == ["a", "b"]
    assert vertices_of(tmp_path, text, ["a", "b", "Total"]) == ["a", "b", "Total"]


def test_measurements_are_not_taken_for_ids_unasked(tmp_path):
    text = "height,width\n1.5,2.25\n3.5,4.25\n"
    with pytest.raises(InputError, match="--features-vertex-column"):
        vertices_of(tmp_path, text, ["a", "b"])
    assert vertices_of(tmp_path, text, ["a"], vertex_column="height") == ["1.5", "3.5"]
    assert vertices_of(tmp_path, text, ["1.5", "3.5"]) == ["1.5", "3.5"]
