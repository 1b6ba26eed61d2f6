"""Candidates for the nearest points in many dimensions, from whole-number distances on a fine grid.

The exact search compares every pair. The approximate one divides the points into cells by k-means, and compares each
query with its nearest cells only: as many as a sample shows to be needed.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy import sparse

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.points.grid import FAR, LANES, Blocks, Grid, Rows, near

RECALL = 0.97  # that the approximate search aims at
_STRETCH = 1024  # points that stay in a processor's cache while a batch of queries passes
_BATCH = 4096
_CELL, _MOST_CELLS, _ROUNDS = 128, 2048, 4
_SAMPLE = 1000


class Scan:
    """Points on a grid, ready to be searched."""

    def __init__(self, points: Floats, approximate: bool) -> None:
        self._grid = Grid.around(points, 2**15 - 1)
        self._rows = self._grid.rounded(points)
        self._cells = _Cells.in_stretches(self._rows)
        self._centres = _centres(self._rows) if approximate else None

    def search(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """The nearest points to each query, and a length that no other point that was compared is nearer than."""
        rows, cells, probes = self._grid.rounded(queries), self._cells, 0
        if self._centres is not None:
            cells, probes = self._plan(self._centres, rows, count)

        def batch(start: int) -> tuple[Ints, Ints]:
            part = Rows(*(array[start : start + _BATCH] for array in rows))
            ranking = None if self._centres is None else _ranking(part, self._centres)[:, :probes]
            return cells.nearest(part, count, ranking)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found, squares = map(np.concatenate, zip(*pool.map(batch, range(0, len(queries), _BATCH)), strict=True))
        horizon = (np.sqrt(squares[:, 0]) - self._grid.slack) * self._grid.step
        return found, np.where(squares[:, 0] < FAR, horizon, 0)

    def _plan(self, centres: Rows, queries: Rows, count: int) -> tuple["_Cells", int]:
        """The points by cell, and how many cells a query must look in to reach RECALL."""
        homes = _homes(self._rows, centres)
        sample = Rows(*(array[:: len(array) // _SAMPLE + 1].copy() for array in queries))
        found, squares = self._cells.nearest(sample, count)
        ranks = np.take_along_axis(np.argsort(_ranking(sample, centres), axis=1), homes[found], axis=1)
        others = squares > squares.min(axis=1, keepdims=True)  # a point is sure to find itself
        probes = np.quantile(ranks[others], RECALL, method="higher") + 1 if others.any() else 1
        return _Cells(self._rows, homes, len(centres.codes)), int(probes)


class _Cells:
    """Points in blocks, a cell after another. `points` names each place's, or is -1."""

    def __init__(self, rows: Rows, homes: Ints, cells: int) -> None:
        order, sizes = np.argsort(homes, kind="stable"), np.bincount(homes, minlength=cells)
        self._starts = np.concatenate([[0], np.cumsum(-(-sizes // LANES))])
        places = np.empty_like(order)
        places[order] = np.arange(len(order)) + np.repeat(self._starts[:-1] * LANES - (sizes.cumsum() - sizes), sizes)
        self._blocks = Blocks.of(rows, places, self._starts[-1] * LANES, np.int16)
        self._points = np.full(len(self._blocks.norms), -1, np.int32)
        self._points[places] = np.arange(len(order))

    @classmethod
    def in_stretches(cls, rows: Rows) -> "_Cells":
        """Dealt out in turn, so that sorted points do not each come nearer than the last."""
        cells = len(rows.codes) // _STRETCH + 1
        return cls(rows, np.arange(len(rows.codes)) % cells, cells)

    def nearest(self, queries: Rows, count: int, probed: Ints | None = None) -> tuple[Ints, Ints]:
        """Each query's nearest in its row of `probed` cells, or in all, and their squares. The farthest is first."""
        shape = len(queries.codes), count
        found, squares = np.zeros(shape, np.int32), np.full(shape, FAR, np.int32)
        queries = queries._replace(limits=squares[:, 0].copy())
        for cell, asked in self._askers(shape[0], probed):
            _scan(
                self._blocks, self._points, self._starts[cell], self._starts[cell + 1], queries, asked, found, squares
            )
        return found, squares

    def _askers(self, queries: int, probed: Ints | None) -> Iterator[tuple[int, Ints]]:
        cells = len(self._starts) - 1
        if probed is None:
            yield from ((cell, np.arange(queries)) for cell in range(cells))
            return
        looks = np.zeros((cells, queries), np.bool_)
        looks[probed, np.arange(queries)[:, None]] = True
        yield from ((cell, np.flatnonzero(looks[cell])) for cell in range(cells))


def _centres(rows: Rows) -> Rows:
    """A few rounds of Lloyd's k-means, from evenly spread points."""
    size = len(rows.codes)
    centres = Rows(*(array[:: max(_CELL, size // _MOST_CELLS)].copy() for array in rows))
    for _ in range(_ROUNDS):
        members = sparse.csr_array((np.ones(size, np.int64), (_homes(rows, centres), np.arange(size))))
        sizes = members.sum(axis=1)
        centres = Rows.of(((members @ rows.codes)[sizes > 0] // sizes[sizes > 0, None]).astype(np.int16))
    return centres


def _homes(rows: Rows, centres: Rows) -> Ints:
    return _Cells.in_stretches(centres).nearest(rows, 1)[0][:, 0]


def _ranking(queries: Rows, centres: Rows) -> Ints:
    """For each query the cells, nearest first. Floats hold these sums exactly, and no two of a row are equal."""
    cells = len(centres.codes)
    squares = centres.norms - 2 * (queries.codes.astype(float) @ centres.codes.T.astype(float))
    return np.sort(squares.astype(np.int64) * cells + np.arange(cells), axis=1) % cells


@kernel
def _scan(
    blocks: Blocks, points: Ints, first: int, last: int, queries: Rows, asked: Ints, found: Ints, squares: Ints
) -> None:
    """Offer the points of some blocks to the heaps of some queries, four queries at a time."""
    rough, end = np.empty((4, LANES), np.int32), len(asked) - 1
    for k in range(0, len(asked), 4):
        four = asked[k], asked[min(k + 1, end)], asked[min(k + 2, end)], asked[min(k + 3, end)]
        for block in range(first, last):
            masks = near(blocks, block, queries, four, rough)
            if masks[0] | masks[1] | masks[2] | masks[3]:
                for place in range(min(4, len(asked) - k)):
                    query, mask = four[place], masks[place]
                    while mask:
                        lane = trailing_zeros(mask)  # type: ignore[call-arg, var-annotated]
                        mask &= mask - 1
                        if rough[place, lane] < squares[query, 0] and points[block * LANES + lane] >= 0:
                            _replace_farthest(found, squares, query, points[block * LANES + lane], rough[place, lane])
                    queries.limits[query] = squares[query, 0]


@kernel
def _replace_farthest(found: Ints, squares: Ints, query: int, point: int, square: int) -> None:
    """Put a point in place of the top of a query's heap, and let it sink."""
    place, size = 0, squares.shape[1]
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        child = left + (squares[query, right] > squares[query, left])
        if squares[query, child] <= square:
            break
        found[query, place], squares[query, place] = found[query, child], squares[query, child]
        place = child
    found[query, place], squares[query, place] = point, square
