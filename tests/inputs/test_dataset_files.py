import pytest

from stream_app.errors import InputError
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.labels import LabelOptions
from stream_app.inputs.graph_context import GraphContext
from stream_app.inputs.point_graphs import PointsFile
from stream_app.points.construction import Construction

# By x alone, the nearest pairs are a-b and c-d. With y too, they are a-c and b-d.
POINTS = "vertex,x,y\na,0.0,0\nb,0.1,1\nc,0.3,0\nd,0.4,1\n"


def edges_and_messages(points, labels):
    files = DatasetFiles(
        points=PointsFile(points, Construction(knn=1)),
        labels=labels,
        label_options=LabelOptions(label_column="y"),
    )
    said = []
    edges = files.read(GraphContext(), said.append).edges
    pairs = zip(edges.sources, edges.targets, strict=True)
    return edges.ids, {edges.ids[a] + edges.ids[b] for a, b in pairs}, "\n".join(said)


@pytest.mark.parametrize("labels", ["points.csv", "copy.csv"])
def test_the_chosen_label_column_is_not_a_coordinate(tmp_path, labels):
    (tmp_path / "points.csv").write_text(POINTS)
    (tmp_path / labels).write_text(POINTS)
    _, edges, said = edges_and_messages(tmp_path / "points.csv", tmp_path / labels)
    assert edges == {"ab", "cd"}
    assert "left out feature y" in said


def test_a_coordinate_that_only_shares_the_label_columns_name_stays(tmp_path):
    (tmp_path / "points.csv").write_text(POINTS)
    (tmp_path / "labels.csv").write_text("vertex,y\na,5\nb,5\nc,7\nextra,7\n")
    ids, edges, said = edges_and_messages(tmp_path / "points.csv", tmp_path / "labels.csv")
    assert (ids, edges) == (["a", "b", "c", "d", "extra"], {"ac", "bd"})
    assert "left out" not in said


def test_a_pajek_edge_with_only_a_relation_is_refused_with_its_line(tmp_path):
    path = tmp_path / "graph.net"
    path.write_text("*Vertices 2\n*Arcs\n1:\n")
    with pytest.raises(InputError, match="line 3: expected a vertex number"):
        DatasetFiles(edges=path).read(GraphContext(), lambda _: None)
