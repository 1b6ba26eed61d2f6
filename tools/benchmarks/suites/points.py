"""Building and clustering the 10-nearest-neighbour graph of 100,000 points, against scikit-learn."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.neighbors import kneighbors_graph

from benchmarks.measure import ratio, seconds
from stream_app.points.cloud import Points
from stream_app.points.clustering.measures import matching_distance
from stream_app.points.clustering.spectral import cluster
from stream_app.points.construction import Construction, adjacency, build

POINTS = 100_000
RULE = Construction(knn=10)


def approximate(points: Points, baseline: float) -> None:
    graphs = [build(points, replace(RULE, link="directed"))]
    took = seconds(lambda: graphs.append(build(points, replace(RULE, link="directed", approximate=True))), 2)
    ratio("the same, approximately", took, baseline, "s", at_most=0.25)
    exact, found = (set(zip(each.sources.tolist(), each.targets.tolist(), strict=True)) for each in graphs[:2])
    ratio("its recall", len(exact & found), len(exact), "arcs", at_least=0.95)


def measure(dimensions: int, targets: bool) -> None:
    """Two Gaussian clouds that overlap. Of scikit-learn's solvers, the default would factor this graph for hours."""
    random = np.random.default_rng(0)
    sides, coordinates = random.integers(2, size=POINTS), random.normal(size=(POINTS, dimensions))
    coordinates[:, 0] += 5 * sides
    points = Points(list(map(str, range(POINTS))), coordinates)
    ours, theirs = seconds(lambda: build(points, RULE)), seconds(lambda: kneighbors_graph(coordinates, RULE.knn))
    ratio(
        f"building in {dimensions} dimensions, to kneighbors_graph", ours, theirs, "s", at_most=1.2 if targets else None
    )
    if not targets:
        approximate(points, theirs)
    space = RULE.space(points)
    arcs, found = adjacency(space, RULE), []
    spectral = SpectralClustering(2, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    ours = seconds(lambda: found.append(cluster(space, arcs).clusters), 2)
    theirs = seconds(lambda: found.append(spectral.fit_predict(arcs)), 2)
    ratio("clustering it, to SpectralClustering (lobpcg)", ours, theirs, "s", at_most=1 if targets else None)
    errors = (matching_distance(clusters, sides[space.rows]) for clusters in (found[0], found[-1]))
    print("points in the wrong cloud: {:.2%} against {:.2%}".format(*errors))


def run() -> None:
    measure(10, targets=True)
    measure(64, targets=False)
