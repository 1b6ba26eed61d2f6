"""Neighbour search whose answers do not depend on the order of the rows.

Libraries and `scan` propose the candidates. Distances are then recomputed here, so that neither the rounding nor the
order of a search decides a tie. Among equally distant points, the nearer is the one with the smaller coordinates, first
column first; among identical points, the one whose id is first in code-point order.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats, Ints
from stream_app.points.cloud import Points
from stream_app.points.scan import Scan

METRICS = ("euclidean", "cosine")
TREE_DIMENSIONS = 12  # above this a k-d tree visits most points, and matrix products are quicker
SCAN_FROM = 5000  # points in many dimensions; with fewer, any search is quick
SPARE = 5  # candidates beyond those wanted, which leave room for the rounding of a scan
BLOCK = 1 << 20  # numbers in a temporary array


class Space:
    """Points scaled for a metric and sorted by the tie rule. Point `i` of the space is row `rows[i]` of the input.

    A *length* is Euclidean, between scaled points. A *distance* is in the metric. They differ only for the cosine
    distance, which is half the squared length between unit vectors. With `approximate`, `nearest` may miss a few.
    """

    def __init__(
        self, points: Points, metric: str = "euclidean", standardise: bool = False, approximate: bool = False
    ) -> None:
        if metric not in METRICS:
            raise InputError(f"there is no metric named {brief(metric)}; choose from {', '.join(METRICS)}")
        self.cosine, self._approximate = metric == "cosine", approximate
        scaled = np.asarray(points.coordinates, np.float64)
        if standardise:
            scaled = _standardised(scaled)
        if self.cosine:
            scaled = _directions(scaled, points.ids)
        self.rows = _tie_order(scaled, points.ids)
        self.coordinates: Floats = scaled[self.rows]
        # Identical points are searched once, as a site.
        self._starts = np.flatnonzero(np.r_[True, (self.coordinates[1:] != self.coordinates[:-1]).any(axis=1)])
        self._copies = np.diff(self._starts, append=len(self))
        self._nearest = np.empty((len(self), 0), np.int32), np.empty((len(self), 0))

    def __len__(self) -> int:
        return len(self.coordinates)

    def distance(self, lengths: Floats) -> Floats:
        """Turn lengths into distances."""
        return lengths**2 / 2 if self.cosine else lengths

    def length(self, distance: float) -> float:
        """Turn a distance into a length."""
        return float(np.sqrt(2 * distance)) if self.cosine else distance

    def lengths(self, first: Ints, second: Ints) -> Floats:
        """The length between each pair of points."""
        lengths = np.empty(len(first))
        for block in blocks(len(first), self.coordinates.shape[1]):
            steps = self.coordinates[first[block]] - self.coordinates[second[block]]
            lengths[block] = np.square(steps, out=steps).sum(axis=1)
        return np.sqrt(lengths, out=lengths)

    def nearest(self, k: int) -> tuple[Ints, Floats]:
        """Each point's k nearest others, nearest first, and the lengths to them. The widest answer is remembered."""
        if k > self._nearest[0].shape[1]:
            found, lengths = (np.repeat(table, self._copies, axis=0) for table in self._around_sites(k + 1))
            dropped = found == np.arange(len(self))[:, None]
            dropped[:, -1] |= ~dropped.any(axis=1)  # a point with many copies may not be in its own list
            self._nearest = found[~dropped].reshape(-1, k), lengths[~dropped].reshape(-1, k)
        return self._nearest[0][:, :k], self._nearest[1][:, :k]

    def within(self, length: float) -> tuple[Ints, Ints, Floats]:
        """The pairs i < j at most that far apart, and their lengths."""
        if self.coordinates.shape[1] <= TREE_DIMENSIONS:
            pairs = KDTree(self.coordinates).query_pairs(length * (1 + 1e-12), output_type="ndarray").astype(np.int32)
        else:
            pairs = np.concatenate(list(self._pairs_by_products(length)))
        lengths = self.lengths(pairs[:, 0], pairs[:, 1])
        close = lengths <= length
        return pairs[close, 0], pairs[close, 1], lengths[close]

    def closest(self, points: Ints, among: Ints) -> Ints:
        """For each of some points, the nearest of some others."""
        return among[_Index(self.coordinates[among]).search(self.coordinates[points], 1)[0][:, 0]]

    @cached_property
    def _sites(self) -> "_Index":
        return _Index(self.coordinates[self._starts])

    def _around_sites(self, count: int) -> tuple[Ints, Floats]:
        """The first `count` points around each site. The search widens wherever an unseen site could tie."""
        sites = len(self._starts)
        found, lengths = np.empty((sites, count), np.int32), np.empty((sites, count))
        pending, width = self._scan(found, lengths), count + 1
        while len(pending):
            width = min(width, sites)
            unsure = []
            for block in blocks(len(pending), width):
                asked = pending[block]
                candidates, horizon = self._sites.search(self.coordinates[self._starts[asked]], width)
                found[asked], lengths[asked] = self._first_points(asked, candidates, count)
                unsure.append(asked[(lengths[asked, -1] >= horizon) & (width < sites)])
            pending, width = np.concatenate(unsure), width * 4
        return found, lengths

    def _scan(self, found: Ints, lengths: Floats) -> Ints:
        """Fill in the first points around the sites, if a scan would be quicker. Return the sites still in doubt."""
        (sites, count), dimensions = found.shape, self.coordinates.shape[1]
        if dimensions <= TREE_DIMENSIONS or sites < max(SCAN_FROM, 10 * count):
            return self._sites.order
        coordinates, every = self.coordinates[self._starts], np.arange(sites)
        candidates, horizon = Scan(coordinates, self._approximate).search(coordinates, count + SPARE)
        for block in blocks(sites, count + SPARE):
            found[block], lengths[block] = self._first_points(every[block], candidates[block], count)
        return np.flatnonzero(lengths[:, -1] >= horizon)

    def _first_points(self, asked: Ints, candidates: Ints, count: int) -> tuple[Ints, Floats]:
        """Order each site's candidate sites by length and the tie rule, and list their first `count` points."""
        candidates = np.sort(candidates, axis=1)
        origins = np.repeat(self._starts[asked], candidates.shape[1])
        lengths = self.lengths(origins, self._starts[candidates.ravel()]).reshape(candidates.shape)
        order = np.argsort(lengths, axis=1, kind="stable")[:, :count]
        candidates, lengths = np.take_along_axis(candidates, order, 1), np.take_along_axis(lengths, order, 1)
        taken = np.diff(np.minimum(self._copies[candidates].cumsum(axis=1), count), axis=1, prepend=0).ravel()
        firsts = self._starts[candidates.ravel()] - (taken.cumsum() - taken)
        found = np.repeat(firsts, taken) + np.arange(len(asked) * count)
        return found.reshape(-1, count), np.repeat(lengths.ravel(), taken).reshape(-1, count)

    def _pairs_by_products(self, length: float) -> Iterator[Ints]:
        from sklearn.neighbors import NearestNeighbors

        centred = self.coordinates - np.median(self.coordinates, axis=0)
        search = NearestNeighbors(algorithm="brute").fit(centred)
        reach = np.sqrt(length**2 + _rounding(centred, length))
        for block in blocks(len(self), len(self) // 64):
            lists = search.radius_neighbors(centred[block], reach[block].max(), return_distance=False)
            first = np.repeat(np.arange(len(self))[block], [len(found) for found in lists])
            pairs = np.c_[first, np.concatenate(lists)].astype(np.int32)
            yield pairs[pairs[:, 0] < pairs[:, 1]]


class _Index:
    """A library's search: SciPy's k-d tree in few dimensions, scikit-learn's matrix products in many."""

    def __init__(self, coordinates: Floats) -> None:
        self._tree = KDTree(coordinates, leafsize=32) if coordinates.shape[1] <= TREE_DIMENSIONS else None
        # Asking in the tree's own order keeps its leaves in the cache.
        self.order: Ints = np.arange(len(coordinates)) if self._tree is None else self._tree.indices
        if self._tree is None:
            from sklearn.neighbors import NearestNeighbors

            self._centre = np.median(coordinates, axis=0)
            self._products = NearestNeighbors(algorithm="brute").fit(coordinates - self._centre)
        else:
            self._tree = KDTree(coordinates[self.order], leafsize=32)

    def search(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """The nearest points to each query, and a length that no point left out is nearer than."""
        if self._tree is not None:
            lengths, found = self._tree.query(queries, range(1, count + 1), workers=-1)
            return self.order[found], lengths[:, -1] * (1 - 1e-12)
        centred = queries - self._centre
        lengths, found = self._products.kneighbors(centred, count)
        return found, np.sqrt(np.maximum(lengths[:, -1] ** 2 - _rounding(centred, lengths[:, -1]), 0))


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Split rows of that width into slices of about `BLOCK` numbers."""
    step = max(1, BLOCK // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def _rounding(centred: Floats, length: Floats | float) -> Floats:
    """How far |x|² − 2x·y + |y|² can be from |x − y|², for any y within that length of each x."""
    return 4 * (centred.shape[1] + 4) * np.finfo(float).eps * (np.linalg.norm(centred, axis=1) + length) ** 2


def _standardised(coordinates: Floats) -> Floats:
    """Give each column mean 0 and variance 1. A constant column becomes 0."""
    ordered = np.sort(coordinates, axis=0)  # so that the sums round the same way for any order of the rows
    spread = ordered.std(axis=0)
    varies = (ordered[0] < ordered[-1]) & (spread > 0)
    return (coordinates - ordered.mean(axis=0)) / np.where(varies, spread, np.inf)


def _directions(coordinates: Floats, ids: list[str]) -> Floats:
    largest = np.abs(coordinates).max(axis=1, keepdims=True)
    if not largest.all():
        raise InputError(
            f"point {brief(ids[largest.argmin()])} is at the origin, so it has no cosine distance; "
            "remove the row or use the Euclidean metric"
        )
    scaled = coordinates / largest
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


def _tie_order(coordinates: Floats, ids: list[str]) -> Ints:
    order = np.argsort(coordinates[:, 0])
    if np.diff(coordinates[order, 0]).all():
        return order
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__))
    return by_id[np.lexsort(coordinates[by_id].T[::-1])]
