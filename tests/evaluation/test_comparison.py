import csv
import json

from stream_app.evaluation.comparison import compare
from stream_app.graph import generators
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.orders import ordered


def test_the_table_json_rows_and_plot_agree(cli, grid_files, tmp_path):
    outputs = ["--out", tmp_path / "rows.csv", "--plot", tmp_path / "plot.svg"]
    flags = [*grid_files, "--repeats", 3, *outputs]
    results = json.loads(cli("compare", *flags, "--json").out)["learners"]
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    for name, result in results.items():
        last_rows = [row for row in rows if row["learner"] == name and row["trial"] == "144"]
        assert [int(row["mistakes"]) for row in last_rows] == result["runs"]
        assert sum(score["trials"] for score in result["classes"]) == result["trials"] == 144
        assert sum(score["trials"] for score in result["class_totals"]) == 3 * 144
    # Every learner gets the same orders.
    assert len({(row["run"], row["trial"], row["vertex"]) for row in rows}) == 3 * 144
    assert all(row["label"].startswith("'=") for row in rows)
    assert f"{results['spine']['mistakes']:.1f}" in cli("compare", *flags).out
    assert "Against the bounds" in (tmp_path / "plot.svg").read_text()


def test_file_order_equals_a_replay(cli, grid_files):
    compared = json.loads(cli("compare", "--order", "file", *grid_files, "--json").out)
    replayed = json.loads(cli("replay", *grid_files, "--json").out)
    assert compared["learners"]["auto"]["mistakes"] == replayed["learners"]["auto"]["mistakes"]


def test_late_labels_cost_mistakes_and_void_the_bound():
    prompt = compare(generators.path(200), ["spine"]).learners["spine"]
    late = compare(generators.path(200), ["spine"], delay=30).learners["spine"]
    assert prompt.abstained == 1
    assert late.abstained == 31
    assert late.bound is None


def test_the_orders_are_what_they_say():
    dataset = generators.octopus(6)
    graph = LabelledGraph.of(dataset)
    adversarial = [vertex for vertex, _ in ordered("adversarial", graph, dataset.labels, 0)]
    assert adversarial[0] == "head"
    assert all(vertex.endswith(".6") for vertex in adversarial[1:7])
    seen = []
    for vertex, _ in ordered("breadth-first", graph, dataset.labels, 0):
        assert not seen or set(seen) & set(graph.neighbours(graph.index[vertex])[0])
        seen.append(graph.index[vertex])
    assert len(seen) == len(set(adversarial)) == 38
