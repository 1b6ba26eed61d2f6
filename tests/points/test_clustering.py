from itertools import permutations

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons

from stream_app.points.cloud import Points
from stream_app.points.clustering.limits import hyperplane_limits
from stream_app.points.clustering.measures import hyperplane_cuts, matching_distance, ncut
from stream_app.points.clustering.spectral import cluster
from stream_app.points.construction import Construction, adjacency
from stream_app.points.search import Space


def space_of(coordinates):
    return Space(Points(list(map(str, range(len(coordinates)))), coordinates))


def test_cut_volume_and_ncut_count_arcs_as_the_paper_does():
    random = np.random.default_rng(0)
    arcs = (random.random((30, 30)) < 0.2) * ~np.eye(30, dtype=bool) * 1.0
    heights = random.random(30)
    low = heights <= 0.4
    cut = arcs[low][:, ~low].sum() + arcs[~low][:, low].sum()
    below = arcs[low].sum()
    above = arcs[~low].sum()
    cuts = hyperplane_cuts(sparse.csr_array(arcs), heights, np.array([0.1, 0.4, 0.9]))
    assert (cuts.cut[1], cuts.below[1], cuts.above[1]) == (cut, below, above)
    assert [cuts.ncut[1], ncut(sparse.csr_array(arcs), low.astype(int))] == pytest.approx(
        [cut * (1 / below + 1 / above)] * 2
    )


def test_the_matching_distance_is_the_least_over_renamings():
    first, second = np.random.default_rng(0).integers(4, size=(2, 50))
    least = min(np.mean(np.array(names)[first] != second) for names in permutations(range(4)))
    assert matching_distance(first, second) == pytest.approx(least)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dimensions", "k", "radius"), [(1, 300, 0.02), (2, 60, 0.12), (3, 40, 0.3)]
)
def test_the_scaled_cut_and_volumes_are_near_their_limits(dimensions, k, radius):
    n = 30_000
    offsets = np.linspace(-0.6, 0.6, 13)
    space = space_of(np.random.default_rng(1).normal(size=(n, dimensions)))
    limits = hyperplane_limits(
        lambda x: np.exp(-(x**2).sum(axis=1) / 2), np.eye(dimensions)[0], offsets, reach=5
    )

    def cuts(**rule):
        return hyperplane_cuts(
            adjacency(space, Construction(**rule)), space.coordinates[:, 0], offsets
        )

    for found, limit in (
        (cuts(knn=k, link="directed").scaled_for_knn(n, k, dimensions), limits.knn),
        (cuts(radius=radius).scaled_for_radius(n, radius, dimensions), limits.radius),
    ):
        assert np.mean(found.cut / limit.cut) == pytest.approx(1, abs=0.1)
        assert [*found.below, *found.above] == pytest.approx([*limit.below, *limit.above], rel=0.06)


@pytest.mark.parametrize(
    ("coordinates", "truth"),
    [
        make_moons(1500, noise=0.07, random_state=0),
        make_blobs(1500, 5, centers=5, cluster_std=2, random_state=1),
    ],
    ids=["two moons", "five blobs"],
)
@pytest.mark.parametrize(
    "rule",
    [Construction(knn=10), Construction(knn=15, link="mutual"), Construction(matched=20)],
    ids=["union", "mutual", "radius"],
)
def test_clusters_are_found_despite_outliers(coordinates, truth, rule):
    strays = 60 + np.random.default_rng(0).normal(size=(8, coordinates.shape[1])) / 10
    space = space_of(np.r_[coordinates, strays])
    found = cluster(space, adjacency(space, rule), len(set(truth))).clusters[np.argsort(space.rows)]
    assert matching_distance(found[:1500], truth) < 0.03
