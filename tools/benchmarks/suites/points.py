"""Building and clustering a nearest-neighbour graph of 100,000 points, against scikit-learn."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.neighbors import kneighbors_graph

from benchmarks.measure import least_seconds, print_ratio, timed
from stream_app.graph.edges import EdgeList
from stream_app.points.cloud import Points
from stream_app.points.clustering.measures import matching_distance
from stream_app.points.clustering.spectral import cluster
from stream_app.points.construction import Construction, adjacency, build

POINTS = 100_000
RULE = Construction(knn=10)


def arc_set(edges: EdgeList) -> set[tuple[int, int]]:
    return set(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True))


def approximate(points: Points, baseline_seconds: float) -> None:
    directed = replace(RULE, link="directed")
    exact = arc_set(build(points, directed))
    graph, seconds = timed(lambda: build(points, replace(directed, approximate=True)), repeats=2)
    print_ratio("the same, approximately", seconds, baseline_seconds, "s", at_most=0.25)
    print_ratio("its recall", len(exact & arc_set(graph)), len(exact), "arcs", at_least=0.95)


def measure(dimensions: int, has_targets: bool) -> None:
    """Build and cluster the graph of two Gaussian clouds that overlap."""
    random = np.random.default_rng(0)
    sides = random.integers(2, size=POINTS)
    coordinates = random.normal(size=(POINTS, dimensions))
    coordinates[:, 0] += 5 * sides
    points = Points(list(map(str, range(POINTS))), coordinates)

    our_build = least_seconds(lambda: build(points, RULE))
    their_build = least_seconds(lambda: kneighbors_graph(coordinates, RULE.knn))
    what = f"building in {dimensions} dimensions, to kneighbors_graph"
    print_ratio(what, our_build, their_build, "s", at_most=1.2 if has_targets else None)
    if not has_targets:
        approximate(points, their_build)

    space = RULE.space(points)
    arcs = adjacency(space, RULE)
    # scikit-learn's default solver would take hours to factor this graph.
    spectral = SpectralClustering(2, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    our_clusters, our_seconds = timed(lambda: cluster(space, arcs).clusters, repeats=2)
    their_clusters, their_seconds = timed(lambda: spectral.fit_predict(arcs), repeats=2)
    what = "clustering it, to SpectralClustering (lobpcg)"
    print_ratio(what, our_seconds, their_seconds, "s", at_most=1 if has_targets else None)
    our_error = matching_distance(our_clusters, sides[space.rows])
    their_error = matching_distance(their_clusters, sides[space.rows])
    print(f"points in the wrong cloud: {our_error:.2%} against {their_error:.2%}")


def run() -> None:
    measure(10, has_targets=True)
    measure(64, has_targets=False)
