"""Many edges set at once give the graph that they give one by one."""

import numpy as np
import pytest

from stream_app.graph.adjacency import Adjacency

VERTICES = 60


def empty():
    graph = Adjacency()
    graph.grow(VERTICES)
    return graph


def contents(graph):
    lists = [part.tolist() for vertex in range(VERTICES) for part in graph.neighbours(vertex)]
    return graph.edges, lists


@pytest.mark.parametrize("extra", [[], [(3, 3)], [(0, 1), (1, 0)]], ids=["simple", "loop", "twice"])
@pytest.mark.parametrize("seed", range(2))
def test_equal_weights_set_at_once_on_an_empty_graph(seed, extra):
    random = np.random.default_rng(seed)
    pairs = random.permutation(np.column_stack(np.triu_indices(VERTICES - 1, 1)))[:1200]
    a, b = np.array([*random.permuted(pairs, axis=1), *extra], np.int32).T.copy()
    at_once = empty()
    assert at_once.set_edges(a, b, np.full(len(a), 2.0), "sum")
    one_by_one = empty()
    for source, target in zip(a.tolist(), b.tolist(), strict=True):
        if source != target:
            one_by_one.set_edge(source, target, 2.0, "sum")
    assert contents(at_once) == contents(one_by_one)

    for graph in (at_once, one_by_one):
        graph.set_edge(0, VERTICES - 1, 5.0)
    assert contents(at_once) == contents(one_by_one)
