"""Check that two graphs hold the same edges, kinds and activity, however they are numbered."""

import numpy as np


def assert_same_graph(found, expected):
    assert _vertices(found) == _vertices(expected)
    assert (found.activity is None) == (expected.activity is None)
    if expected.activity is None:
        return
    totals, sums = _activity(found)
    expected_totals, expected_sums = _activity(expected)
    assert totals == expected_totals
    assert sums.keys() == expected_sums.keys()
    for key, row in sums.items():
        np.testing.assert_allclose(row, expected_sums[key], err_msg=str(key))


def weights_at(graph, name):
    """The weight of the edge to each neighbour of a vertex."""
    others, weights = graph.neighbours(graph.index[name])
    return dict(zip(map(graph.name, others.tolist()), weights.tolist(), strict=True))


def _vertices(graph):
    return {
        name: (graph.kinds.of(vertex), weights_at(graph, name))
        for name, vertex in graph.index.items()
    }


def _activity(graph):
    """The graph's totals, and the sums of each vertex and channel."""
    state = graph.activity.state(len(graph.names))
    names = map(graph.name, state.pop("vertices").tolist())
    keys = zip(names, state.pop("channels").tolist(), state.pop("has_time").tolist(), strict=True)
    sums = dict(zip(keys, state.pop("sums"), strict=True))
    state["unconfirmed"] = set(map(graph.name, state["unconfirmed"].tolist()))
    return state, sums
