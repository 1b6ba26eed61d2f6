"""Points that link themselves as they stream in: 100,000 of them, in 64 dimensions."""

from itertools import pairwise

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.graphs import applying, loaded
from benchmarks.measure import ratio
from stream_app.events import DEFAULT_GRAPH, Features, Link
from stream_app.graph.edges import Dataset, EdgeList, FeatureRow

POINTS, DIMENSIONS, TIMED = 100_000, 64, 1000


def clouds(latent: int) -> np.ndarray:
    """Fifty clusters in so many dimensions, turned into 64, with a little noise."""
    random = np.random.default_rng(0)
    inner = 2 * random.normal(size=(50, latent))[random.integers(50, size=POINTS)] + random.normal(
        size=(POINTS, latent)
    )
    return inner @ np.linalg.qr(random.normal(size=(DIMENSIONS, latent)))[0].T + random.normal(
        0, 0.05, (POINTS, DIMENSIONS)
    )


def measure(what: str, points: np.ndarray) -> None:
    names = list(map(str, range(DIMENSIONS)))
    events = [Features(str(k), dict(zip(names, row, strict=True))) for k, row in enumerate(points.tolist())]
    empty = EdgeList([], np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
    engine = loaded(Dataset(empty, features=[FeatureRow("0", events[0].features)]), "spine", link=Link(knn=10))
    cuts = 1, 10_000, 10_000 + TIMED, POINTS - TIMED, POINTS
    _, early, _, late = (applying(engine, events[a:b]) / (b - a) * 1e6 for a, b in pairwise(cuts))
    ratio(f"{what}: an insertion at 100,000, to one at 10,000", late, early, "µs", at_most=3)
    graph, sample = engine.graphs[DEFAULT_GRAPH].graph, range(0, POINTS, 100)
    nearest = NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points[sample])[1][:, 1:]
    linked = [{graph.names[other] for other in graph.neighbours(graph.index[str(k)])[0]} for k in sample]
    found = sum(str(other) in own for row, own in zip(nearest, linked, strict=True) for other in row)
    ratio("  of the true 10 nearest, linked", found, nearest.size, "", at_least=0.9)


def run() -> None:
    measure("clusters of 16 dimensions", clouds(16))
    measure("one Gaussian of 64", np.random.default_rng(0).normal(size=(POINTS, DIMENSIONS)))
