import random

from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph
from oracles.specialists import Specialists


def spine_of(graph):
    return [graph.names[vertex] for vertex in graph.spine.order(graph.spine.all_components())]


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_specialists_equal_the_papers_algorithm(seed, size):
    draw = random.Random(seed)
    model = Driven(connected_graph(seed, size), "specialists", labelling="changing")
    spine = spine_of(model.graph)
    for label in "abc":
        model.graph.class_of(label)
    oracle = Specialists(spine, "abc")
    learner = model.engine.graphs["default"].trials.served
    for step in range(80):
        vertex = draw.choice(spine)
        mistakes = learner.state()["mistakes"]
        label = "abc"[(spine.index(vertex) * 2 // size + step // 20) % 3]
        votes = oracle.votes(vertex)
        answer = model.trial(vertex, label).label
        leaders = [each for each, vote in votes.items() if vote > max(votes.values()) - 1e-9]
        assert answer in leaders or not step
        erred = learner.state()["mistakes"] > mistakes
        assert erred == (answer != label) or len(leaders) > 1
        if erred:
            oracle.mistaken(vertex, label)
    assert oracle.mistakes > 2
