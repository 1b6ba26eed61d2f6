"""Points that link themselves as they stream in: 100,000 of them, in 64 dimensions."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.graphs import loaded_engine, seconds_to_apply
from benchmarks.measure import print_ratio
from stream_app.events import DEFAULT_GRAPH, Features, Link
from stream_app.graph.edges import Dataset, EdgeList, FeatureRow

POINTS = 100_000
DIMENSIONS = 64
TIMED = 1000


def clouds(latent: int) -> np.ndarray:
    """Fifty clusters in `latent` dimensions, rotated into 64, with a little noise."""
    random = np.random.default_rng(0)
    centres = 2 * random.normal(size=(50, latent))
    clusters = random.integers(50, size=POINTS)
    points = centres[clusters] + random.normal(size=(POINTS, latent))
    rotation, _ = np.linalg.qr(random.normal(size=(DIMENSIONS, latent)))
    noise = random.normal(0, 0.05, (POINTS, DIMENSIONS))
    return points @ rotation.T + noise


def measure(what: str, points: np.ndarray) -> None:
    names = list(map(str, range(DIMENSIONS)))
    events = [
        Features(str(number), dict(zip(names, row, strict=True)))
        for number, row in enumerate(points.tolist())
    ]
    no_edges = EdgeList([], np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
    first_point = Dataset(no_edges, features=[FeatureRow("0", events[0].features)])
    engine = loaded_engine(first_point, "spine", link=Link(knn=10))

    def insertion_microseconds(start: int, stop: int) -> float:
        return seconds_to_apply(engine, events[start:stop]) / (stop - start) * 1e6

    insertion_microseconds(1, 10_000)
    early = insertion_microseconds(10_000, 10_000 + TIMED)
    insertion_microseconds(10_000 + TIMED, POINTS - TIMED)
    late = insertion_microseconds(POINTS - TIMED, POINTS)
    print_ratio(f"{what}: an insertion at 100,000, to one at 10,000", late, early, "µs", at_most=3)

    graph = engine.graphs[DEFAULT_GRAPH].graph
    sample = range(0, POINTS, 100)
    _, with_self = NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points[sample])
    nearest = with_self[:, 1:]
    found = 0
    for point, true_neighbours in zip(sample, nearest, strict=True):
        neighbours, _ = graph.neighbours(graph.index[str(point)])
        linked = {graph.names[other] for other in neighbours}
        found += sum(str(other) in linked for other in true_neighbours)
    print_ratio("  of the true 10 nearest, linked", found, nearest.size, at_least=0.9)


def run() -> None:
    measure("clusters of 16 dimensions", clouds(16))
    measure("one Gaussian of 64", np.random.default_rng(0).normal(size=(POINTS, DIMENSIONS)))
