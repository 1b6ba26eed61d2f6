import bz2
import gzip
import json
import lzma

import networkx as nx
import pytest

from stream_app.errors import InputError
from stream_app.inputs.files.graphs import read_graph
from stream_app.inputs.files.listing import GraphOptions

CLEAN = {("a", "b", 2.5), ("b", "c", 1.0), ("c", "d", 4.0)}


@pytest.fixture
def read(tmp_path):
    """Call with a file's contents. Returns its edges; `read.report` is the load report."""

    def edges_of(contents, name="edges.csv", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        said = []
        edges_of.dataset = read_graph(tmp_path / name, GraphOptions(**options), said.append)
        edges = edges_of.dataset.edges
        edges_of.report = "\n".join(said)
        rows = zip(edges.sources, edges.targets, edges.weights, strict=True)
        return {(*sorted((edges.ids[a], edges.ids[b])), weight) for a, b, weight in rows}

    return edges_of


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\na,b,2.5\nb,c,1\nc,d,4\n",
        "a,b,2.5\nb,c,1\nc,d,4",
        "\ufeffSource;Target;Weight\r\na;b;2,5\r\nb;c;1\r\nc;d;4\r\n;;\r\n",
        "FROM\tTO\tWEIGHT\ra\tb\t2.5\rb\tc\t1\rc\td\t4\r",
        "# a comment\n% another\na  b 2.5\n\n b c   1\nc d 4\n",
        "Payments in March\n\nsource,target,weight\na,b,2.5\n,,\nb,c,1\nc,d,4\n",
        '"weight","id","dst","src"\n2.5,1,"b","a"\n1,2,c,b\n4,3,d,c\n',
        "sep=;\nsource ; target ; weight\na ; b ; 2.5\nb ; c ; 1\nc ; d ; 4\n",
        "source,target,weight\nd,c,4\nb,a,2.5\nsource,target,weight\nc,b,1\n",
    ],
)
def test_the_usual_ways_to_save_an_edge_list_read_alike(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compression(read, suffix, module):
    packed = module.compress(b"a,b,2.5\nb,c,1\nc,d,4")
    assert read(packed, f"edges.csv.{suffix}") == CLEAN
    with pytest.raises(InputError, match="cannot be decompressed"):
        read(packed[:-9], f"edges.csv.{suffix}")


def test_ids_are_kept_as_spelled(read):
    assert (
        read("source,target\n007,7\nNA,8\n")
        == read("007,7\nNA,8\n")
        == {("007", "7", 1), ("8", "NA", 1)}
    )


def test_only_the_start_of_a_line_opens_a_comment(read):
    assert read("u1 tag#a\nu2 tag#b\nu#3 u4\n") == {
        ("tag#a", "u1", 1),
        ("tag#b", "u2", 1),
        ("u#3", "u4", 1),
    }


def test_a_repeated_edge_keeps_its_largest_weight_and_is_reported(read):
    assert read("a,b,1\nb,a,3\nc,c,1\n") == {("a", "b", 3)}
    assert "merged 1 repeated edge" in read.report
    assert "dropped 1 loop" in read.report


def test_flags_choose_columns_and_the_meaning_of_weights(read):
    text = "p,q,r,km\nx,a,b,4\ny,b,c,2\n"
    chosen = {"source_column": "Q", "target_column": "3", "weight_column": "km"}
    assert read(text, **chosen, weights="lengths") == {("a", "b", 0.25), ("b", "c", 0.5)}
    assert read("a,b,-1\nb,c,0\n", weights="ignored") == {("a", "b", 1), ("b", "c", 1)}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a,b\nb,c\nd\nc,e\n", "line 3: found 1 field"),
        *(
            (f"a,b,1\nb,c,{bad}\n", rf"line 2: weight {bad} on b-c .* --unweighted")
            for bad in ("-2", "0", "nan", "inf")
        ),
        ("source,target,weight\na,b,heavy\n", "line 2: weight heavy on a-b is not a number"),
        ("source;target;weight\na;b;1,500\n", "ambiguous"),
        ("p,q,r\n1,2,3\n", "pass --source-column and --target-column"),
        ('a,b\n"b,c\n', "line 2: a quote"),
        ("a,b\nb,\n", "line 2: the vertex is empty"),
        ("a,b\nb,é\n".encode("latin-1"), "line 2: the text is not UTF-8"),
        ("a,b\n".encode("utf-16"), "not UTF-8"),
        ("", "holds no rows"),
    ],
)
def test_bad_input_is_named_with_its_place(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


@pytest.mark.parametrize(
    ("name", "lines"),
    [("g.graphml", nx.generate_graphml), ("g.gml", nx.generate_gml), ("g.net", nx.generate_pajek)],
)
def test_interchange_formats_give_weights_and_labels(read, name, lines):
    graph = nx.Graph()
    graph.add_weighted_edges_from(sorted(CLEAN))
    graph.nodes["a"]["side"] = "left"
    assert read("\n".join(lines(graph)), name, label_attribute="side") == CLEAN
    assert read.dataset.labels == [("a", "left")]
    with pytest.raises(InputError, match=name):
        read("<not a graph", name)


@pytest.mark.parametrize(
    ("name", "text", "weight"),
    [
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 4\n", 4),
        ("g.gr", "c roads\np sp 3 2\na 1 2 4\na 2 1 4\n", 0.25),
        ("g.gr", "p tw 3 1\n1 2\n", 1),
    ],
)
def test_numbered_formats_keep_isolated_vertices_and_refuse_huge_claims(read, name, text, weight):
    assert read(text, name) == {("1", "2", weight)}
    assert read.dataset.edges.ids == ["1", "2", "3"]
    with pytest.raises(InputError, match="the limit is"):
        read(
            text.replace("3 3", "3").replace(
                "3", "9999999999 9999999999" if name == "g.mtx" else "9999999999"
            ),
            name,
        )


@pytest.mark.parametrize(
    ("name", "vertices", "edges"),
    [
        ("as20graph.txt", 6474, 12572),
        ("cora.cites", 2708, 5278),
        ("email-Eu-core.txt", 1005, 16064),
        ("out.opsahl-powergrid", 4941, 6594),
        ("polblogs.gml", 1490, 16714),
        ("political-books-network.graphml", 105, 441),
        ("USAir97.net", 332, 2126),
        ("chesapeake.mtx", 39, 170),
        ("rome99.gr", 3353, 4831),
        ("FLA.gr.xz", 1070376, 1343951),
        ("air-routes-latest-edges.csv", 3742, 32496),
        ("otc_network.csv", 5881, 21492),
    ],
)
def test_files_as_they_circulate(cli, data, name, vertices, edges):
    done = cli("graph", "inspect", data / "raw" / name, "--json")
    if name == "otc_network.csv":
        assert done.status == 2
        assert "pass --unweighted" in done.err
        done = cli("graph", "inspect", data / "raw" / name, "--json", "--unweighted")
    found = json.loads(done.out)
    assert (found["vertices"], found["edges"]) == (vertices, edges)
