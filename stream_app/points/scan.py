"""Candidates for the nearest neighbours in many dimensions, from distances on a fine grid.

The exact search compares every pair of points. The approximate one is an inverted-file index: it
divides the points into cells by k-means, and each query probes only its nearest cells. A sample of
the queries shows how many probes are needed.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy import sparse

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.points.grid import FAR, LANES, Grid, GridBlocks, GridPoints
from stream_app.points.grid_distances import compare_block

RECALL = 0.97  # the share of the true neighbours that the approximate search aims to find
_CACHED_POINTS = 1024  # so many stay in a processor's cache while a batch of queries passes
_BATCH_SIZE = 4096  # queries that one thread takes at a time
_POINTS_PER_CELL = 128
_MAX_CELLS = 2048
_K_MEANS_ROUNDS = 4
_SAMPLE_SIZE = 1000  # queries that decide the number of probes


class Scan:
    """Points on a grid, ready to be searched."""

    def __init__(self, points: Floats, approximate: bool) -> None:
        self._grid = Grid.around(points, max_code=2**15 - 1)
        self._points = self._grid.quantise(points)
        self._exact_cells = _Cells.round_robin(self._points)
        self._centroids = _k_means(self._points) if approximate else None

    def search(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """The `count` points nearest to each query on the grid, and each query's *horizon*.

        No point that was compared and left out is truly nearer than the horizon.
        """
        quantised = self._grid.quantise(queries)
        centroids = self._centroids
        cells = self._exact_cells
        probes = 0
        if centroids is not None:
            cell_of_point = _nearest_centroid(self._points, centroids)
            cells = _Cells(self._points, cell_of_point, len(centroids.codes))
            probes = self._probes_needed(centroids, cell_of_point, quantised, count)

        def search_batch(start: int) -> tuple[Ints, Ints]:
            batch = quantised.take(slice(start, start + _BATCH_SIZE))
            probed = None if centroids is None else _rank_cells(batch, centroids)[:, :probes]
            return cells.nearest(batch, count, probed)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(search_batch, range(0, len(queries), _BATCH_SIZE)))
        found = np.concatenate([batch_found for batch_found, _ in results])
        farthest = np.concatenate([squares[:, 0] for _, squares in results])
        horizon = (np.sqrt(farthest) - self._grid.slack) * self._grid.step
        found_enough = farthest < FAR
        return found, np.where(found_enough, horizon, 0)

    def _probes_needed(
        self, centroids: GridPoints, cell_of_point: Ints, queries: GridPoints, count: int
    ) -> int:
        """How many cells a query must probe to reach RECALL, by an exact search for a sample."""
        stride = len(queries.codes) // _SAMPLE_SIZE + 1
        sample = queries.take(slice(None, None, stride))
        neighbours, squares = self._exact_cells.nearest(sample, count)
        rank_of_cell = np.argsort(_rank_cells(sample, centroids), axis=1)
        ranks = np.take_along_axis(rank_of_cell, cell_of_point[neighbours], axis=1)
        # A point is sure to find itself, so that does not count towards the recall.
        others = squares > squares.min(axis=1, keepdims=True)
        if not others.any():
            return 1
        return int(np.quantile(ranks[others], RECALL, method="higher")) + 1


class _Cells:
    """Points grouped into cells. Each cell takes up whole blocks, one cell after another."""

    def __init__(self, points: GridPoints, cell_of_point: Ints, cell_count: int) -> None:
        sizes = np.bincount(cell_of_point, minlength=cell_count)
        blocks_per_cell = (sizes + LANES - 1) // LANES
        self._first_block = np.concatenate([[0], np.cumsum(blocks_per_cell)])
        # A point's slot is its place in the order by cell, plus the empty slots of earlier cells.
        by_cell = np.argsort(cell_of_point, kind="stable")
        empty_slots_before = self._first_block[:-1] * LANES - (sizes.cumsum() - sizes)
        slots = np.empty_like(by_cell)
        slots[by_cell] = np.arange(len(by_cell)) + np.repeat(empty_slots_before, sizes)
        capacity = self._first_block[-1] * LANES
        self._blocks = GridBlocks.of(points, slots, capacity, np.int16)
        self._point_in_slot = np.full(capacity, -1, np.int32)
        self._point_in_slot[slots] = np.arange(len(slots))

    @classmethod
    def round_robin(cls, points: GridPoints) -> "_Cells":
        """Cells for an exact search, each small enough for the cache.

        The points are dealt out in turn. In sorted order, each would be nearer than the last, and
        the heaps would change at every step.
        """
        count = len(points.codes)
        cell_count = count // _CACHED_POINTS + 1
        return cls(points, np.arange(count) % cell_count, cell_count)

    def nearest(
        self, queries: GridPoints, count: int, probed: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """The `count` points nearest to each query, and their squared distances.

        Each row of the results is a heap, with the farthest first. `probed` has a row of cells for
        each query; without it, every cell is searched.
        """
        query_count = len(queries.codes)
        found = np.zeros((query_count, count), np.int32)
        squares = np.full((query_count, count), FAR, np.int32)
        queries = queries._replace(limits=np.full(query_count, FAR, np.int32))
        for cell, query_rows in self._queries_by_cell(query_count, probed):
            _scan_blocks(
                self._blocks,
                self._point_in_slot,
                self._first_block[cell],
                self._first_block[cell + 1],
                queries,
                query_rows,
                found,
                squares,
            )
        return found, squares

    def _queries_by_cell(self, query_count: int, probed: Ints | None) -> Iterator[tuple[int, Ints]]:
        """Each cell, with the queries that probe it."""
        cell_count = len(self._first_block) - 1
        all_queries = np.arange(query_count)
        if probed is None:
            for cell in range(cell_count):
                yield cell, all_queries
            return
        is_probed = np.zeros((cell_count, query_count), np.bool_)
        is_probed[probed, all_queries[:, None]] = True
        for cell in range(cell_count):
            yield cell, np.flatnonzero(is_probed[cell])


def _k_means(points: GridPoints) -> GridPoints:
    """Centroids after a few rounds of Lloyd's algorithm, which starts from evenly spaced rows."""
    count = len(points.codes)
    stride = max(_POINTS_PER_CELL, count // _MAX_CELLS)
    centroids = points.take(slice(None, None, stride))
    for _ in range(_K_MEANS_ROUNDS):
        cell_of_point = _nearest_centroid(points, centroids)
        members = sparse.csr_array((np.ones(count, np.int64), (cell_of_point, np.arange(count))))
        sums = members @ points.codes
        sizes = members.sum(axis=1)
        occupied = sizes > 0
        means = sums[occupied] // sizes[occupied, None]
        centroids = GridPoints.of(means.astype(np.int16))
    return centroids


def _nearest_centroid(points: GridPoints, centroids: GridPoints) -> Ints:
    found, _ = _Cells.round_robin(centroids).nearest(points, 1)
    return found[:, 0]


def _rank_cells(queries: GridPoints, centroids: GridPoints) -> Ints:
    """For each query, all the cells, nearest first. Of two equally near, the lower is first."""
    cell_count = len(centroids.codes)
    # Floats hold these sums exactly. A query's own norm does not change the order.
    dot_products = queries.codes.astype(float) @ centroids.codes.T.astype(float)
    squares = (centroids.norms - 2 * dot_products).astype(np.int64)
    sort_keys = squares * cell_count + np.arange(cell_count)
    return np.sort(sort_keys, axis=1) % cell_count


@kernel
def _scan_blocks(
    blocks: GridBlocks,
    point_in_slot: Ints,
    first_block: int,
    end_block: int,
    queries: GridPoints,
    query_rows: Ints,
    found: Ints,
    squares: Ints,
) -> None:
    """Offer the points of some blocks to the heaps of some queries, four queries at a time."""
    block_squares = np.empty((4, LANES), np.int32)
    last = len(query_rows) - 1
    for start in range(0, len(query_rows), 4):
        # The last group is filled up with repeats, whose results are not read.
        group = (
            query_rows[start],
            query_rows[min(start + 1, last)],
            query_rows[min(start + 2, last)],
            query_rows[min(start + 3, last)],
        )
        for block in range(first_block, end_block):
            masks = compare_block(blocks, block, queries, group, block_squares)
            if not (masks[0] | masks[1] | masks[2] | masks[3]):
                continue
            for member in range(min(4, len(query_rows) - start)):
                query = group[member]
                mask = masks[member]
                while mask:
                    lane = trailing_zeros(mask)  # type: ignore[call-arg, var-annotated]
                    mask &= mask - 1  # clears that lane's bit
                    point = point_in_slot[block * LANES + lane]
                    square = block_squares[member, lane]
                    if square < squares[query, 0] and point >= 0:
                        _replace_farthest(found, squares, query, point, square)
                queries.limits[query] = squares[query, 0]


@kernel
def _replace_farthest(found: Ints, squares: Ints, query: int, point: int, square: int) -> None:
    """Replace the root of a query's max-heap with a point, and sift it down."""
    size = squares.shape[1]
    node = 0
    while 2 * node + 1 < size:
        left = 2 * node + 1
        right = min(left + 1, size - 1)
        farther_child = left + (squares[query, right] > squares[query, left])  # without a branch
        if squares[query, farther_child] <= square:
            break
        found[query, node] = found[query, farther_child]
        squares[query, node] = squares[query, farther_child]
        node = farther_child
    found[query, node] = point
    squares[query, node] = square
