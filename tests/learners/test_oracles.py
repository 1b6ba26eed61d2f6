import random

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph, regions
from oracles import papers
from stream_app.graph import laplacian

seeds = st.integers(0, 10**6)


@given(st.lists(st.sampled_from("ab"), min_size=2, max_size=9), st.randoms(use_true_random=False))
def test_the_spine_is_halving_on_a_path(labels, draw):
    model = Driven(nx.path_graph(list(map(str, range(len(labels))))))
    known = {}
    for at in draw.sample(range(len(labels)), len(labels)):
        answer = model.trial(str(at), labels[at])
        mass = papers.halving(len(labels), known, at)
        assert (
            mass[answer.label] == pytest.approx(max(mass.values()))
            if known
            else answer.label is None
        )
        known[at] = labels[at]


@given(seeds)
def test_the_spine_takes_the_nearest_label_in_depth_first_order_and_the_earlier_of_two(seed):
    graph = connected_graph(seed, 40)
    model = Driven(graph)
    [spine] = papers.preorder(graph)
    known = []
    for at in random.Random(seed).sample(range(40), 40):
        nearest = min(known, key=lambda other: (abs(other - at), other), default=None)
        assert model.trial(spine[at], f"c{at % 3}").source == (
            None if nearest is None else spine[nearest]
        )
        known.append(at)


@pytest.mark.parametrize("factored", [True, False], ids=["factor", "iterate"])
@pytest.mark.parametrize("learner", ["pounce", "pounce-no-tree"])
@pytest.mark.parametrize("seed", range(12))
def test_pounce_equals_the_dense_algorithm(seed, learner, factored, monkeypatch):
    monkeypatch.setattr("stream_app.graph.resistance.factors_well", lambda *_: factored)
    monkeypatch.setattr("stream_app.learners.pounce.Pounce.exact", not factored)
    draw = random.Random(seed)
    graph = connected_graph(seed, 30, weighted=True)
    labels = regions(graph, seed, 2)
    trials = [
        (v, 1 if (labels[v] == "c0") != (draw.random() < 0.15) else -1)
        for v in draw.sample(sorted(graph), 30)
    ]
    network = (
        papers.with_support_tree(graph, *papers.preorder(graph)) if learner == "pounce" else graph
    )
    model = Driven(graph, learner)
    answers = [model.trial(vertex, str(y)).label for vertex, y in trials]
    assert answers == [
        None,
        *("1" if score > 0 else "-1" for score in papers.pounce(network, trials)),
    ]


@given(seeds, st.integers(1, 15))
def test_harmonic_equals_a_dense_solve(seed, count):
    draw = random.Random(seed)
    graph = connected_graph(seed, 30, weighted=True)
    vertex, *others = draw.sample(sorted(graph), count + 1)
    model = Driven(graph, "harmonic")
    known = {other: draw.choice("abc") for other in others}
    model.tell(**known)
    exact = papers.harmonic(graph, known, vertex)
    answer = model.ask(vertex)
    found = dict.fromkeys(exact, 0) | dict(answer.top or [(answer.label, 1)])
    assert found == pytest.approx(exact, abs=2 * laplacian.TOLERANCE)


@pytest.mark.parametrize("length", [100, 3000])
def test_harmonic_does_not_stop_early_on_a_long_path(length):
    model = Driven(nx.path_graph(list(map(str, range(length)))), "harmonic")
    model.tell(**{"0": "left", str(length - 1): "right"})
    middle = range(length // 2 - 50, length // 2 + 50)
    assert [model.ask(str(at)).label for at in middle] == ["left"] * 50 + ["right"] * 50
