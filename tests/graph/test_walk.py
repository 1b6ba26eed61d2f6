import random

import networkx as nx
import pytest

from driving import Driven, connected_graph
from oracles import papers
from stream_app.graph.walk import EDGES


def walked(model, name):
    return {vertex: mass.stopped for vertex, mass in model.walk(name).items()}


@pytest.mark.parametrize("seed", range(10))
def test_on_a_small_graph_the_stopping_walk_is_harmonic(seed):
    graph = connected_graph(seed, 25, weighted=True)
    vertex, *others = random.Random(seed).sample(sorted(graph), 6)
    model = Driven(graph)
    known = {other: other for other in others}
    model.tell(**known)
    found = walked(model, vertex)
    assert {other: found.get(other, 0) for other in known} == pytest.approx(
        papers.harmonic(graph, known, vertex), abs=0.02
    )


@pytest.mark.parametrize(
    "graph", [nx.star_graph(20_000), nx.complete_graph(300), nx.path_graph(5000)], ids=str
)
@pytest.mark.parametrize("start", ["0", "7"])
def test_the_search_keeps_to_its_budget(graph, start):
    assert 5 < len(walked(Driven(nx.relabel_nodes(graph, str)), start)) <= 1.2 * EDGES
