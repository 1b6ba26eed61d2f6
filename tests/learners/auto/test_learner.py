import random

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph
from stream_app.evaluation.comparison import compare
from stream_app.graph import generators
from stream_app.learners.auto import GUARD_SLACK
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.models.linear import Drift
from stream_app.learners.auto.training.replay import Replay


@pytest.mark.slow
@given(st.integers(0, 10**6), st.floats(0.5, 1))
def test_the_guard_holds_against_an_adversary_who_picks_the_order_and_the_labels(seed, spite):
    draw = random.Random(seed)
    graph = connected_graph(seed, 120)
    model = Driven(graph, "auto", "spine")
    waiting = draw.sample(sorted(graph), 120)
    while waiting:
        answers = (model.ask(vertex) for vertex in waiting[:15])
        answer = max(answers, key=lambda answer: answer.by["auto"] != answer.by["spine"])
        agrees = answer.by["auto"] == answer.by["spine"]
        label = (
            draw.choice("abc")
            if (agrees and draw.random() < 0.2) or draw.random() > spite
            else answer.by["spine"]
        )
        model.trial(answer.vertex, label or "a")
        waiting.remove(answer.vertex)
        assert model.counts(0).mistakes <= 2 * model.counts(1).mistakes + GUARD_SLACK + 1


def test_the_guard_takes_over_from_a_blend_that_keeps_failing(monkeypatch):
    first_weights = BlockSet.first_weights
    monkeypatch.setattr(BlockSet, "first_weights", lambda blocks: -9 * first_weights(blocks))
    monkeypatch.setattr(Replay, "DRIFT", Drift(first_variance=1e-9, per_example=0.0))
    dataset = generators.path(2000, 4)
    results = compare(dataset, ["auto", "spine"]).learners
    assert GUARD_SLACK < results["auto"].mistakes <= 2 * results["spine"].mistakes + GUARD_SLACK + 1


@pytest.mark.slow
def test_the_large_octopus_costs_under_60_mistakes():
    assert compare(generators.octopus(300), ["auto"], order="file").learners["auto"].mistakes < 60


@pytest.mark.parametrize("scale", [1e-320, 1, 1e307])
def test_weights_decide_at_any_scale_and_the_source_is_the_weightiest_label(scale):
    graph = nx.Graph(
        [
            ("x", other, {"weight": weight * scale})
            for other, weight in zip("abcd", (1, 1, 6, 15), strict=True)
        ]
    )
    model = Driven(graph, "auto")
    model.tell(a="ok", b="ok", c="fraud", d="fraud", scored=False)
    answer = model.ask("x")
    assert (answer.label, answer.source, [label for label, _ in answer.top]) == (
        "fraud",
        "d",
        ["fraud", "ok"],
    )
    assert sum(chance for _, chance in answer.top) == pytest.approx(1)


def test_it_learns_that_neighbours_disagree():
    model = Driven(
        nx.relabel_nodes(nx.grid_2d_graph(30, 30), lambda cell: f"{cell[0]} {cell[1]}"),
        "auto",
        "spine",
    )
    for cell in random.Random(0).sample(range(900), 900):
        model.trial(f"{cell // 30} {cell % 30}", str((cell // 30 + cell) % 2))
    assert model.counts(0).mistakes < 250 < 500 < model.counts(1).mistakes


def test_history_sorted_by_class_does_not_mislead_it():
    dataset = generators.clusters(3, 200, mixing=0.1)
    edges = dataset.edges
    model = Driven(
        nx.Graph(
            (edges.ids[a], edges.ids[b]) for a, b in zip(edges.sources, edges.targets, strict=True)
        ),
        "auto",
    )
    model.tell(scored=False, **dict(sorted(dataset.labels[:400], key=lambda row: row[1])))
    assert sum(model.ask(vertex).label != label for vertex, label in dataset.labels[400:]) < 10


def test_a_thousand_classes_give_five_ranked_and_little_confidence():
    graph = nx.relabel_nodes(nx.star_graph(3000), str)
    model = Driven(graph, "auto")
    model.tell(scored=False, **{str(leaf): f"class {leaf // 2}" for leaf in range(2, 2002)})
    assert len(model.ask("0").top) == 5
    assert model.ask("0").confidence < 0.1


def test_with_a_few_labels_it_agrees_with_label_propagation_where_that_is_sure():
    agreed = []
    for seed in range(100):
        draw = random.Random(seed)
        graph = connected_graph(seed, 6 + seed % 25)
        model = Driven(graph, "harmonic", "auto")
        (first, second, *more) = draw.sample(sorted(graph), 2 + seed % 4)
        model.tell(**{first: "x", second: "y"}, **{vertex: draw.choice("xy") for vertex in more})
        agreed += [
            a.by["auto"] == a.label
            for a in map(model.ask, graph)
            if a.basis == "graph" and a.confidence > 0.6
        ]
    assert sum(agreed) >= 0.99 * len(agreed) > 500
