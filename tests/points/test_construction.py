import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stream_app.errors import InputError
from stream_app.points.cloud import Points
from stream_app.points.components import Components, connecting_k, connecting_radius
from stream_app.points.construction import Construction, adjacency, build


def named(coordinates, ids=None):
    coordinates = np.array(coordinates, float).reshape(len(coordinates), -1)
    return Points(ids or list(map(str, range(len(coordinates)))), coordinates)


def linked(points, **rule):
    edges = build(points, Construction(**rule))
    ends = tuple if rule.get("link") == "directed" else frozenset
    rows = zip(edges.sources, edges.targets, edges.weights, strict=True)
    return {ends((edges.ids[a], edges.ids[b])): weight for a, b, weight in rows}


def test_the_union_graph_lets_labels_through():
    points = named([0, 1, 3, 50, 51], ["0", "1", "3", "50", "51"])
    assert set(linked(points, knn=1)) == {
        frozenset(pair.split("-")) for pair in ("0-1", "1-3", "50-51")
    }


@pytest.mark.parametrize("gaussian", [None, "auto", 1.0])
def test_duplicate_points_are_linked_with_no_loop(gaussian):
    edges = linked(named([4, 4, 9], list("pqr")), knn=1, gaussian=gaussian)
    assert 0 < edges[frozenset("pq")] < np.inf
    assert all(len(ends) == 2 for ends in edges)


def test_a_radius_includes_its_edge():
    assert (
        len(linked(named([(0, 0), (3, 4)]), radius=5))
        == len(linked(named([0.3, 0.4]), radius=0.1))
        == 1
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dimensions", [3, 40])
def test_every_construction_equals_brute_force(metric, dimensions):
    raw = np.random.default_rng(0).normal(size=(80, dimensions)) * np.arange(1, dimensions + 1)
    scaled = (raw - raw.mean(axis=0)) / raw.std(axis=0)
    points = named(raw)
    how = {"metric": metric, "standardise": True}
    distances = cdist(scaled, scaled, metric) + np.diag([np.inf] * 80)
    arcs = {(str(a), str(b)) for a in range(80) for b in distances[a].argsort()[:4]}
    assert set(linked(points, knn=4, link="directed", **how)) == arcs
    assert set(linked(points, knn=4, **how)) == set(map(frozenset, arcs))
    assert set(linked(points, knn=4, link="mutual", **how)) == {
        frozenset(arc) for arc in arcs if arc[::-1] in arcs
    }
    close = np.argwhere(distances <= np.sort(distances)[:, 3].mean())
    weights = {
        frozenset(map(str, pair)): np.exp(-(distances[tuple(pair)] ** 2) / 8) for pair in close
    }
    assert linked(points, matched=4, gaussian=2.0, **how) == pytest.approx(weights)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=4, max_size=20),
    st.randoms(use_true_random=False),
)
def test_ties_do_not_depend_on_the_order_of_rows(cells, draw):
    points = named(cells)
    assert linked(
        points.take(np.array(draw.sample(range(len(cells)), len(cells)))), knn=3
    ) == linked(points, knn=3)


@pytest.mark.parametrize("seed", range(4))
def test_the_suggested_k_and_radius_connect_with_little_to_spare(seed):
    random = np.random.default_rng(seed)
    points = named(random.normal(size=(60, 2)) + 9 * random.integers(3, size=(60, 1)))
    space = Construction(knn=1).space(points)

    def connected(**rule):
        graph = nx.Graph(list(map(tuple, linked(points, **rule))))
        return len(graph) == 60 and nx.is_connected(graph)

    k = connecting_k(space, Components.find(adjacency(space, Construction(knn=1))), mutual=False)
    radius = connecting_radius(space, Components.find(adjacency(space, Construction(radius=0.1))))
    assert connected(knn=k) and not connected(knn=k // 2)
    assert connected(radius=radius) and not connected(radius=0.98 * radius)


def test_billions_of_edges_are_refused_beforehand():
    with pytest.raises(InputError, match=r"about 5,000,000,000 edges, .* a radius below"):
        linked(named(np.random.default_rng(0).random((100_000, 2))), radius=2)
