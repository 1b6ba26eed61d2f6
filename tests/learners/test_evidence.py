import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph
from oracles import evidence
from oracles.specialists import Specialists
from stream_app.learners.auto.opinion import AFFINITY, FEW_LABELS, FINER, NAMES
from stream_app.learners.auto.softmax import CLASS


def spine_of(graph):
    return [graph.names[vertex] for vertex in graph.spine.order(graph.spine.all_components())]


@given(st.integers(0, 10**6))
def test_each_kind_of_evidence_equals_its_definition(seed):
    draw, graph = random.Random(seed), connected_graph(seed, 20, weighted=True)
    vertex, *known = draw.sample(sorted(graph), 10)
    model, labels = Driven(graph, "auto"), {other: draw.choice("abc") for other in known}
    model.tell(**labels)
    auto, classes = model.engine.graphs["default"].trials.served, model.graph.classes
    table, _ = auto._opinion(model.graph.index[vertex])
    near = {
        met: dict(zip(classes, row, strict=True)) for met, row in zip(classes, auto.state()["affinity"], strict=True)
    }
    assert len(table) == len(classes)
    for row in table:
        found, about = dict(zip(NAMES, row, strict=False)), (labels, vertex, classes[int(row[CLASS])])
        exact = evidence.of_commonness(graph, *about) | evidence.of_spine(spine_of(model.graph), *about)
        exact |= evidence.of_neighbours(graph, *about)
        pushed = evidence.of_walks(graph, *about) | evidence.of_affinity(graph, *about, near)
        for name in NAMES[FINER:AFFINITY]:
            found[name] /= len(labels) / (len(labels) + FEW_LABELS)
        assert {name: found[name] for name in exact} == pytest.approx(exact)
        assert {name: found[name] for name in pushed} == pytest.approx(pushed, abs=0.03)


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_specialists_equal_the_papers_algorithm(seed, size):
    draw, model = random.Random(seed), Driven(connected_graph(seed, size), "specialists", labelling="changing")
    spine = spine_of(model.graph)
    for label in "abc":
        model.graph.class_of(label)
    oracle, learner = Specialists(spine, "abc"), model.engine.graphs["default"].trials.served
    for step in range(80):
        vertex, mistakes = draw.choice(spine), learner.state()["mistakes"]
        label = "abc"[(spine.index(vertex) * 2 // size + step // 20) % 3]
        votes, answer = oracle.votes(vertex), model.trial(vertex, label).label
        leaders = [each for each, vote in votes.items() if vote > max(votes.values()) - 1e-9]
        assert answer in leaders or not step
        erred = learner.state()["mistakes"] > mistakes
        assert erred == (answer != label) or len(leaders) > 1
        if erred:
            oracle.mistaken(vertex, label)
    assert oracle.mistakes > 2
