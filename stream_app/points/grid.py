"""Scalar quantisation: points rounded to a grid of small integers.

A processor computes dozens of distances on the grid at once, and integer arithmetic gives the same
result on every machine. Clipping a point to the grid's edge never lengthens a distance, and
rounding two points in d dimensions changes it by at most √d steps. So a distance on the grid, less
that slack, is a lower bound on the true distance.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints

LANES = 32  # how many points are compared with a query at once
FAR = 2**31 - 1  # above any squared distance on a grid
SAMPLE_SIZE = 2048  # about this many points decide a grid's centre and step
_BATCH_SIZE = 2048  # points that are rounded at a time
_MIN_STEP = 1e-140  # for points that are all the same


class Grid(NamedTuple):
    """A coordinate's *code* is its number of steps from `centre`, clipped to ±`max_code`.

    `slack` is the most, in steps, that rounding can add to a distance.
    """

    centre: Floats
    step: float
    max_code: int
    slack: float

    @classmethod
    def around(cls, points: Floats, max_code: int) -> "Grid":
        """A grid that covers all but the farthest 2% of some points."""
        sample = points[:: len(points) // SAMPLE_SIZE + 1]
        dimensions = points.shape[1]
        centre = np.median(sample, axis=0)
        max_code = min(max_code, int((2**28 / dimensions) ** 0.5))  # keeps distances below FAR
        spread = np.quantile(np.abs(sample - centre).max(axis=1), 0.98)
        step = max(float(spread) / max_code, _MIN_STEP)
        return cls(centre, step, max_code, slack=dimensions**0.5 + 0.01)

    def quantise(self, points: Floats) -> "GridPoints":
        """Round points to the grid. A column of zeros is added if that makes the number even."""
        count, dimensions = points.shape
        codes = np.zeros((count, dimensions + dimensions % 2), np.int16)
        for start in range(0, count, _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            steps = (points[batch] - self.centre) / self.step
            codes[batch, :dimensions] = np.rint(steps).clip(-self.max_code, self.max_code)
        return GridPoints.of(codes)


class GridPoints(NamedTuple):
    """Points on a grid, with a row of `codes` for each.

    `norms` are their squared norms. A point's entry in `limits` is the squared distance beyond
    which it wants no neighbour.
    """

    codes: Ints
    norms: Ints
    limits: Ints

    @classmethod
    def of(cls, codes: Ints) -> "GridPoints":
        """Points that want neighbours at any distance."""
        norms = np.einsum("ij,ij->i", codes, codes, dtype=np.int32)
        return cls(codes, norms, limits=np.full(len(codes), FAR, np.int32))

    def take(self, rows: slice) -> "GridPoints":
        """A copy of some of the points."""
        return GridPoints(
            self.codes[rows].copy(), self.norms[rows].copy(), self.limits[rows].copy()
        )


class GridBlocks(NamedTuple):
    """`GridPoints` laid out for vector instructions, in blocks of LANES points.

    The point in *slot* `block * LANES + lane` has two of its codes in each
    `codes[block, pair, lane]`. `norms` and `limits` are indexed by slot.
    """

    codes: Ints
    norms: Ints
    limits: Ints

    @classmethod
    def of(
        cls, points: GridPoints, slots: Ints, capacity: int, dtype: type[np.signedinteger[Any]]
    ) -> "GridBlocks":
        """Make at least `capacity` slots, and put each point in its own.

        The other slots hold the grid's centre. Every limit is -1, so no point wants neighbours yet.
        """
        block_count = (capacity + LANES - 1) // LANES
        pairs = points.codes.shape[1] // 2
        blocks = cls(
            codes=np.zeros((block_count, pairs, LANES, 2), dtype),
            norms=np.zeros(block_count * LANES, np.int32),
            limits=np.full(block_count * LANES, -1, np.int32),
        )
        blocks.put(points, slots)
        return blocks

    def put(self, points: GridPoints, slots: Ints) -> None:
        """Overwrite some slots with points. Their limits stay as they are."""
        pairs = self.codes.shape[1]
        self.codes[slots // LANES, :, slots % LANES] = points.codes.reshape(len(slots), pairs, 2)
        self.norms[slots] = points.norms
