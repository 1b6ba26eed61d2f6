"""Neighbour search whose answers do not depend on the order of the rows.

A library, or `scan`, proposes the candidates. Their distances are then computed again here, so that
neither the rounding nor the order of a search decides a tie.

The tie rule: of two equally distant points, the nearer is the one with the smaller coordinates,
first column first. Of two identical points, it is the one whose id is first in code-point order.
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
_MAX_TREE_DIMENSIONS = 12  # in more, a k-d tree visits most points, and brute force is quicker
_MIN_SCAN_POINTS = 5000  # with fewer, any search is quick
_SPARE_CANDIDATES = 5  # a scan returns so many more than are wanted, because it rounds
_BATCH_NUMBERS = 1 << 20  # the size of a temporary array
_TREE_ROUNDING = 1e-12  # the relative error allowed for in a k-d tree's distances


class Space:
    """Points that are scaled for a metric and sorted by the tie rule.

    Point `i` of the space is row `rows[i]` of the input.

    A *length* is Euclidean, between scaled points. A *distance* is in the metric. They differ only
    for the cosine distance, which is half the squared length between unit vectors.

    A *site* is a distinct position, with one or more identical points. Each is searched only once.

    With `approximate`, `nearest` may miss a few neighbours.
    """

    def __init__(
        self,
        points: Points,
        metric: str = "euclidean",
        standardise: bool = False,
        approximate: bool = False,
    ) -> None:
        if metric not in METRICS:
            raise InputError(
                f"there is no metric named {brief(metric)}; choose from {', '.join(METRICS)}"
            )
        self.cosine = metric == "cosine"
        self._approximate = approximate
        scaled = np.asarray(points.coordinates, np.float64)
        if standardise:
            scaled = _standardised(scaled)
        if self.cosine:
            scaled = _unit_vectors(scaled, points.ids)
        self.rows = _tie_order(scaled, points.ids)
        self.coordinates: Floats = scaled[self.rows]

        # Sorting has put the points of each site next to each other.
        differs_from_previous = (self.coordinates[1:] != self.coordinates[:-1]).any(axis=1)
        self._site_starts = np.flatnonzero(np.r_[True, differs_from_previous])
        self._site_sizes = np.diff(self._site_starts, append=len(self))

        # The answer of `nearest` for the largest k so far.
        self._neighbours: Ints = np.empty((len(self), 0), np.int32)
        self._neighbour_lengths: Floats = np.empty((len(self), 0))

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def dimensions(self) -> int:
        return int(self.coordinates.shape[1])

    def distance(self, lengths: Floats) -> Floats:
        """Turn lengths into distances."""
        return lengths**2 / 2 if self.cosine else lengths

    def length(self, distance: float) -> float:
        """Turn a distance into a length."""
        return float(np.sqrt(2 * distance)) if self.cosine else distance

    def lengths(self, first: Ints, second: Ints) -> Floats:
        """The length between each pair of points."""
        squares = np.empty(len(first))
        for batch in batches(len(first), self.dimensions):
            differences = self.coordinates[first[batch]] - self.coordinates[second[batch]]
            squares[batch] = np.square(differences, out=differences).sum(axis=1)
        return np.sqrt(squares, out=squares)

    def nearest(self, k: int) -> tuple[Ints, Floats]:
        """Each point's k nearest other points, nearest first, and the lengths to them."""
        if k > self._neighbours.shape[1]:
            site_neighbours, site_lengths = self._nearest_to_sites(k + 1)
            neighbours = np.repeat(site_neighbours, self._site_sizes, axis=0)
            lengths = np.repeat(site_lengths, self._site_sizes, axis=0)
            # Drop each point from its own list. One with many copies may not be in it, and drops
            # the last entry instead.
            dropped = neighbours == np.arange(len(self))[:, None]
            dropped[:, -1] |= ~dropped.any(axis=1)
            self._neighbours = neighbours[~dropped].reshape(-1, k)
            self._neighbour_lengths = lengths[~dropped].reshape(-1, k)
        return self._neighbours[:, :k], self._neighbour_lengths[:, :k]

    def within(self, length: float) -> tuple[Ints, Ints, Floats]:
        """The pairs i < j that are at most that far apart: the i, the j and their lengths."""
        if self.dimensions <= _MAX_TREE_DIMENSIONS:
            tree = KDTree(self.coordinates)
            pairs = tree.query_pairs(length * (1 + _TREE_ROUNDING), output_type="ndarray")
            pairs = pairs.astype(np.int32)
        else:
            pairs = np.concatenate(list(self._pairs_by_brute_force(length)))
        lengths = self.lengths(pairs[:, 0], pairs[:, 1])
        close = lengths <= length
        return pairs[close, 0], pairs[close, 1], lengths[close]

    def closest(self, points: Ints, among: Ints) -> Ints:
        """For each of `points`, the nearest of the points `among`."""
        index = _LibraryIndex(self.coordinates[among])
        found, _ = index.search(self.coordinates[points], 1)
        return among[found[:, 0]]

    @cached_property
    def _site_index(self) -> "_LibraryIndex":
        return _LibraryIndex(self.coordinates[self._site_starts])

    def _nearest_to_sites(self, count: int) -> tuple[Ints, Floats]:
        """The `count` points nearest to each site, its own among them, and the lengths to them.

        A site is settled once its last neighbour is nearer than the search's horizon. Otherwise an
        unseen site could tie with that neighbour, so the search is repeated with more candidates.
        """
        site_count = len(self._site_starts)
        neighbours = np.empty((site_count, count), np.int32)
        lengths = np.empty((site_count, count))
        many_sites = site_count >= max(_MIN_SCAN_POINTS, 10 * count)
        if many_sites and self.dimensions > _MAX_TREE_DIMENSIONS:
            unsettled = self._scan_sites(neighbours, lengths)
        else:
            unsettled = self._site_index.query_order

        candidate_count = count + 1
        while len(unsettled):
            candidate_count = min(candidate_count, site_count)
            some_unseen = candidate_count < site_count
            still_unsettled = []
            for batch in batches(len(unsettled), candidate_count):
                sites = unsettled[batch]
                queries = self.coordinates[self._site_starts[sites]]
                candidates, horizon = self._site_index.search(queries, candidate_count)
                neighbours[sites], lengths[sites] = self._rank_candidates(sites, candidates, count)
                may_tie = (lengths[sites, -1] >= horizon) & some_unseen
                still_unsettled.append(sites[may_tie])
            unsettled = np.concatenate(still_unsettled)
            candidate_count *= 4
        return neighbours, lengths

    def _scan_sites(self, neighbours: Ints, lengths: Floats) -> Ints:
        """Fill in `neighbours` and `lengths` by a scan. Return the sites that are not settled."""
        site_count, count = neighbours.shape
        candidate_count = count + _SPARE_CANDIDATES
        positions = self.coordinates[self._site_starts]
        scan = Scan(positions, self._approximate)
        candidates, horizon = scan.search(positions, candidate_count)
        sites = np.arange(site_count)
        for batch in batches(site_count, candidate_count):
            ranked = self._rank_candidates(sites[batch], candidates[batch], count)
            neighbours[batch], lengths[batch] = ranked
        return np.flatnonzero(lengths[:, -1] >= horizon)

    def _rank_candidates(self, sites: Ints, candidates: Ints, count: int) -> tuple[Ints, Floats]:
        """For each site, the `count` nearest points of its row of candidate sites, with lengths."""
        # Sites are numbered by the tie rule, so a stable sort by length keeps that rule.
        candidates = np.sort(candidates, axis=1)
        origins = np.repeat(self._site_starts[sites], candidates.shape[1])
        lengths = self.lengths(origins, self._site_starts[candidates.ravel()])
        lengths = lengths.reshape(candidates.shape)
        order = np.argsort(lengths, axis=1, kind="stable")[:, :count]
        candidates = np.take_along_axis(candidates, order, 1)
        lengths = np.take_along_axis(lengths, order, 1)

        # Take the points of one candidate after another, until there are `count`.
        taken_so_far = np.minimum(self._site_sizes[candidates].cumsum(axis=1), count)
        taken = np.diff(taken_so_far, axis=1, prepend=0).ravel()
        output_starts = taken.cumsum() - taken
        shifts = self._site_starts[candidates.ravel()] - output_starts
        points = np.repeat(shifts, taken) + np.arange(len(sites) * count)
        point_lengths = np.repeat(lengths.ravel(), taken)
        return points.reshape(-1, count), point_lengths.reshape(-1, count)

    def _pairs_by_brute_force(self, length: float) -> Iterator[Ints]:
        """Batches of pairs i < j: all that are within that length, and perhaps a few beyond it."""
        from sklearn.neighbors import NearestNeighbors  # slow to load

        centred = self.coordinates - np.median(self.coordinates, axis=0)
        search = NearestNeighbors(algorithm="brute").fit(centred)
        radii = np.sqrt(length**2 + _rounding_error(centred, length))
        points = np.arange(len(self))
        for batch in batches(len(self), len(self) // 64):
            radius = radii[batch].max()
            neighbours = search.radius_neighbors(centred[batch], radius, return_distance=False)
            first = np.repeat(points[batch], [len(found) for found in neighbours])
            pairs = np.column_stack([first, np.concatenate(neighbours)]).astype(np.int32)
            yield pairs[pairs[:, 0] < pairs[:, 1]]


class _LibraryIndex:
    """SciPy's k-d tree in few dimensions, and scikit-learn's brute force in many.

    `query_order` lists the points in the order in which they are quickest to search for.
    """

    def __init__(self, coordinates: Floats) -> None:
        self._tree: KDTree | None = None
        self.query_order: Ints
        if coordinates.shape[1] <= _MAX_TREE_DIMENSIONS:
            # The tree is built again on the points in its own order, which keeps leaves in cache.
            self.query_order = KDTree(coordinates, leafsize=32).indices
            self._tree = KDTree(coordinates[self.query_order], leafsize=32)
        else:
            from sklearn.neighbors import NearestNeighbors  # slow to load

            self.query_order = np.arange(len(coordinates))
            self._centre = np.median(coordinates, axis=0)
            self._brute_force = NearestNeighbors(algorithm="brute").fit(coordinates - self._centre)

    def search(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """The `count` points nearest to each query, and each query's *horizon*.

        No point that was left out is nearer than the horizon, whatever the library's rounding.
        """
        if self._tree is not None:
            lengths, found = self._tree.query(queries, range(1, count + 1), workers=-1)
            return self.query_order[found], lengths[:, -1] * (1 - _TREE_ROUNDING)
        centred = queries - self._centre
        lengths, found = self._brute_force.kneighbors(centred, count)
        farthest = lengths[:, -1]
        least_square = farthest**2 - _rounding_error(centred, farthest)
        return found, np.sqrt(np.maximum(least_square, 0))


def batches(rows: int, width: int) -> Iterator[slice]:
    """Split rows of that width into slices of about a million numbers."""
    step = max(1, _BATCH_NUMBERS // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def _rounding_error(centred: Floats, length: Floats | float) -> Floats:
    """How far |x|² − 2x·y + |y|² can be from |x − y|², for any y within that length of each x."""
    relative_error = 4 * (centred.shape[1] + 4) * np.finfo(float).eps
    largest_norm = np.linalg.norm(centred, axis=1) + length
    return relative_error * largest_norm**2


def _standardised(coordinates: Floats) -> Floats:
    """Give each column mean 0 and variance 1. A constant column becomes 0."""
    # The columns are sorted so that their sums round the same way for any order of the rows.
    ordered = np.sort(coordinates, axis=0)
    deviation = ordered.std(axis=0)
    varies = (ordered[0] < ordered[-1]) & (deviation > 0)
    return (coordinates - ordered.mean(axis=0)) / np.where(varies, deviation, np.inf)


def _unit_vectors(coordinates: Floats, ids: list[str]) -> Floats:
    largest = np.abs(coordinates).max(axis=1, keepdims=True)
    if not largest.all():
        raise InputError(
            f"point {brief(ids[largest.argmin()])} is at the origin, so it has no cosine distance; "
            "remove the row or use the Euclidean metric"
        )
    scaled = coordinates / largest  # so that the squares neither overflow nor underflow
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


def _tie_order(coordinates: Floats, ids: list[str]) -> Ints:
    """The rows, sorted by their coordinates and then by their ids."""
    by_first_column = np.argsort(coordinates[:, 0])
    if np.diff(coordinates[by_first_column, 0]).all():  # the first column has no ties
        return by_first_column
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__))
    sort_keys = coordinates[by_id].T[::-1]  # `lexsort` sorts by its last key first
    return by_id[np.lexsort(sort_keys)]
