import csv
import json

import pytest

from stream_app import Guess, Learner, check_learner
from stream_app.formats.output import write_csv
from stream_app.graph import generators
from stream_app.graph.labelled import LabelledGraph
from stream_app.replay.orders import ordered
from stream_app.studies.comparison import compare
from stream_app.studies.inspection import inspect


@pytest.fixture
def files(tmp_path):
    dataset = generators.grid(12, 12, 3)
    ids = dataset.edges.ids
    rows = [(ids[a], ids[b]) for a, b in zip(dataset.edges.sources, dataset.edges.targets, strict=True)]
    write_csv(tmp_path / "edges.csv", ("source", "target"), rows)
    write_csv(tmp_path / "labels.csv", ("vertex", "label"), [(v, f"=${label}$") for v, label in dataset.labels])
    return "--edges", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv"


def test_the_table_json_rows_and_plot_agree(cli, files, tmp_path):
    flags = *files, "--repeats", 3, "--out", tmp_path / "rows.csv", "--plot", tmp_path / "plot.svg"
    results = json.loads(cli("compare", *flags, "--json").out)["learners"]
    rows = list(csv.DictReader((tmp_path / "rows.csv").open()))
    for name, result in results.items():
        assert [int(row["mistakes"]) for row in rows if (row["learner"], row["trial"]) == (name, "144")] == result[
            "runs"
        ]
        assert sum(score["trials"] for score in result["classes"]) == result["trials"] == 144
        assert sum(score["trials"] for score in result["class_totals"]) == 3 * 144
    assert len({(row["run"], row["trial"], row["vertex"]) for row in rows}) == 3 * 144  # the same orders for all
    assert all(row["label"].startswith("'=") for row in rows)
    assert f"{results['spine']['mistakes']:.1f}" in cli("compare", *flags).out
    assert "Against the bounds" in (tmp_path / "plot.svg").read_text()


def test_file_order_equals_a_replay(cli, files):
    compared, replayed = (
        json.loads(cli(*command, *files, "--json").out) for command in (["compare", "--order", "file"], ["replay"])
    )
    assert compared["learners"]["auto"]["mistakes"] == replayed["learners"]["auto"]["mistakes"]


def test_late_labels_cost_mistakes_and_void_the_bound():
    prompt, late = (compare(generators.path(200), ["spine"], delay=delay).learners["spine"] for delay in (0, 30))
    assert (prompt.abstained, late.abstained, late.bound) == (1, 31, None)


def test_the_orders_are_what_they_say():
    dataset = generators.octopus(6)
    graph = LabelledGraph.of(dataset)
    spiteful = [vertex for vertex, _ in ordered("adversarial", graph, dataset.labels, 0)]
    assert spiteful[0] == "head"
    assert all(vertex.endswith(".6") for vertex in spiteful[1:7])
    seen = []
    for vertex, _ in ordered("breadth-first", graph, dataset.labels, 0):
        assert not seen or set(seen) & set(graph.neighbours(graph.index[vertex])[0])
        seen.append(graph.index[vertex])
    assert len(seen) == len(set(spiteful)) == 38


def test_inspection_sets_the_cut_against_chance():
    found = inspect(generators.path(100))
    assert (found.diameter, found.labels.cut, found.labels.chance_cut) == (99, 1, pytest.approx(50))
    assert "real guarantee" in found.advice
    assert "by chance" in inspect(generators.path(100, runs=100)).advice


class Commonest(Learner):
    def predict(self, vertex):
        return Guess(int(self.graph.class_sizes.argmax()))


class Forgetful(Commonest):
    latest = None

    def learn(self, vertex, label, trial):
        self.latest = label

    def predict(self, vertex):
        return super().predict(vertex) if self.latest is None else Guess(self.latest)


class Restless(Commonest):
    asked = 0

    def predict(self, vertex):
        self.asked += 1
        present = self.graph.class_sizes.nonzero()[0]
        return Guess(int(present[self.asked % len(present)]))


class Unwritten(Learner):
    pass


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        (Forgetful, "a snapshot restores it"),
        (Restless, "a query changes no later"),
        (Unwritten, "raised NotImplementedError"),
    ],
)
def test_the_conformance_checks_catch_a_broken_learner(kind, rule):
    with pytest.raises(AssertionError, match=rule):
        check_learner(kind)


def test_a_plug_in_goes_to_check_compare_and_replay(cli, files):
    assert [cli("check", f"{__file__}:{name}").status for name in ("Commonest", "Restless", "Absent")] == [0, 1, 2]
    for command in ("compare", "replay"):
        results = json.loads(
            cli(command, *files, "--learner", f"{__file__}:Commonest", "--learner", "majority", "--json").out
        )
        assert results["learners"]["Commonest"]["mistakes"] == results["learners"]["majority"]["mistakes"]
