"""Each point's nearest others, kept exact while points come, move and go.

A change scans every point's one-byte coordinates on a grid, and measures only those that the grid cannot rule out. So
the choices depend on the present points alone: not on the grid, the rows or the order of arrival.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.points.grid import FAR, LANES, Blocks, Grid, Rows, near
from stream_app.stored import require

Arc = tuple[int, int, int]
"""A row, another, and 1 if the first has begun to choose the second or -1 if it has ceased to."""

_REFIT_AFTER = 50  # exact measurements for each point; a grid that no longer fits rules out little


class Table(NamedTuple):
    """A row for each point. Its `counts` choices are rows, nearest first, and `squares` are their squared distances.

    Of equally distant points, the one whose vertex number is closer is nearer, and then the lower. So copies of a point
    form a chain, and none of them is a hub. A free row's vertex is -1.
    """

    vertices: Ints
    coordinates: Floats
    counts: Ints
    chosen: Ints
    squares: Floats


class Choices:
    """Points that each choose their `k` nearest, of those whose squared distance is at most `ceiling`."""

    def __init__(self, k: int, ceiling: float) -> None:
        none = np.zeros(0, np.int32)
        self.table = Table(none, np.zeros((0, 4)), none, np.zeros((0, k), np.int32), np.zeros((0, k)))
        self._ceiling = ceiling
        self._used = 0
        self._free: list[int] = []
        self._fit()

    def new_row(self, vertex: int, width: int) -> int:
        """A row for a vertex, which `place` must fill next."""
        row = self._free.pop() if self._free else self._used
        self._used = max(self._used, row + 1)
        self._make_room(width)
        self.table.vertices[row] = vertex
        return row

    def place(self, row: int, columns: list[int], values: list[float]) -> list[Arc]:
        """Put a row's point somewhere new. It is zero in the other columns."""
        self._make_room(max(columns, default=0) + 1)
        arcs, short = self._withdraw(row)
        point = self.table.coordinates[row : row + 1]
        point[0], point[0, columns] = 0, values
        self._blocks.put(self._grid.rounded(point), np.array([row]))
        arcs += self._choose(row, offer=True)
        return arcs + [arc for other in short for arc in self._choose(other, offer=False)]

    def remove(self, row: int) -> list[Arc]:
        arcs, short = self._withdraw(row)
        self.table.vertices[row], self.table.coordinates[row] = -1, 0
        self._free.append(row)
        return arcs + [arc for other in short for arc in self._choose(other, offer=False)]

    def arcs_between(self, first: Ints, second: Ints) -> Ints:
        """For each pair of rows, how many of the two choose the other."""
        return _arcs_between(self.table, first.astype(np.int64), second.astype(np.int64))

    def restore(self, vertices: Ints, coordinates: Floats, counts: Ints, chosen: Ints) -> None:
        """Take a table with no free rows, whose numbers are in range. Raises `SnapshotError`."""
        coordinates = np.pad(coordinates, ((0, 0), (0, 4 - coordinates.shape[1] % 4)))
        self.table = Table(vertices.copy(), coordinates, counts.copy(), chosen.copy(), np.zeros(chosen.shape))
        self._used = len(vertices)
        require(_measure_choices(self.table, self._ceiling), "the points' nearest")
        self._fit()

    def _withdraw(self, row: int) -> tuple[list[Arc], list[int]]:
        """End a row's arcs, both ways. Also return the rows that may now find another to choose."""
        table, k = self.table, self.table.chosen.shape[1]
        if self._blocks.limits[row] < 0:
            return [], []
        arcs = [(row, other, -1) for other in table.chosen[row, : table.counts[row]].tolist()]
        table.counts[row], self._blocks.limits[row] = 0, -1
        others = self._log[: _drop_everywhere(table, self._blocks, self._used, row, self._log), 0].tolist()
        short = [other for other in others if table.counts[other] == k - 1]
        self._blocks.limits[short] = -1  # they choose afresh, and take no offer before
        return arcs + [(other, row, -1) for other in others], short

    def _choose(self, row: int, offer: bool) -> list[Arc]:
        table, grid = self.table, self._grid
        arcs = [(row, other, -1) for other in table.chosen[row, : table.counts[row]].tolist()]
        scale = self._ceiling, grid.step, grid.slack
        logged, measured = _choose(table, self._blocks, self._used, row, offer, scale, self._log)
        self._measured += measured
        return arcs + self._log[:logged].tolist()

    def _make_room(self, width: int) -> None:
        rows, held = self.table.coordinates.shape
        if width > held:
            extra = -(-max(width - held, held // 4) // 4) * 4
            self.table = self.table._replace(coordinates=np.pad(self.table.coordinates, ((0, 0), (0, extra))))
        if self._used > rows:
            others: list[Any] = [grown(column, self._used) for column in self.table[1:]]
            self.table = Table(grown(self.table.vertices, self._used, -1), *others)
        if width > held or self._used > rows or self._measured > _REFIT_AFTER * (self._used + 100):
            self._fit()

    def _fit(self) -> None:
        """Lay a new grid over the points."""
        table, rows = self.table, len(self.table.vertices)
        points = table.coordinates[: self._used]
        held = np.flatnonzero(table.vertices >= 0)
        sample = points[held[:: len(held) // 2048 + 1]] if len(held) else np.zeros((1, points.shape[1]))
        self._grid = grid = Grid.around(sample, 127)
        self._blocks = Blocks.of(grid.rounded(points), np.arange(self._used), rows, np.int8)
        _set_limits(table, self._blocks, (self._ceiling, grid.step, grid.slack))
        self._log = np.empty((2 * rows + table.chosen.shape[1], 3), np.int32)
        self._measured = 0


Scale = tuple[float, float, float]  # the ceiling, and the grid's step and slack


@kernel
def _square(coordinates: Floats, a: int, b: int) -> float:
    """A squared distance, summed in one order on any machine. Columns of zeros at the end change nothing."""
    s0 = s1 = s2 = s3 = 0.0
    for d in range(0, coordinates.shape[1], 4):
        s0 += (coordinates[a, d] - coordinates[b, d]) ** 2
        s1 += (coordinates[a, d + 1] - coordinates[b, d + 1]) ** 2
        s2 += (coordinates[a, d + 2] - coordinates[b, d + 2]) ** 2
        s3 += (coordinates[a, d + 3] - coordinates[b, d + 3]) ** 2
    return (s0 + s1) + (s2 + s3)


@kernel
def _beats(table: Table, row: int, other: int, square: float, place: int) -> bool:
    """Whether `other`, that far from a row, is nearer than the row's choice in some place."""
    if square != table.squares[row, place]:
        return square < table.squares[row, place]
    own, new, old = table.vertices[row], table.vertices[other], table.vertices[table.chosen[row, place]]
    return (abs(new - own), new) < (abs(old - own), old)


@kernel
def _takes(table: Table, row: int, other: int, square: float) -> bool:
    """Whether a row would choose another that is that far off, and within the ceiling."""
    k = table.chosen.shape[1]
    return table.counts[row] < k or _beats(table, row, other, square, k - 1)


@kernel
def _insert(table: Table, row: int, other: int, square: float) -> int:
    """Add a choice to a row that takes it. Return the one that it pushes out, or -1."""
    place, dropped = table.counts[row], -1
    if place == table.chosen.shape[1]:
        place, dropped = place - 1, table.chosen[row, place - 1]
    else:
        table.counts[row] += 1
    while place > 0 and _beats(table, row, other, square, place - 1):
        table.chosen[row, place], table.squares[row, place] = (
            table.chosen[row, place - 1],
            table.squares[row, place - 1],
        )
        place -= 1
    table.chosen[row, place], table.squares[row, place] = other, square
    return dropped


@kernel
def _limit(table: Table, row: int, scale: Scale) -> int:
    """The squared distance on the grid beyond which a row would choose nothing."""
    (ceiling, step, slack), k = scale, table.chosen.shape[1]
    reach = table.squares[row, k - 1] if table.counts[row] == k else ceiling
    return int(min((np.sqrt(reach) / step + slack) ** 2, FAR))


@kernel
def _set_limits(table: Table, blocks: Blocks, scale: Scale) -> None:
    for row in range(len(table.vertices)):
        if table.vertices[row] >= 0:
            blocks.limits[row] = _limit(table, row, scale)


@kernel
def _as_row(blocks: Blocks, row: int, limit: int) -> Rows:
    codes = np.empty((1, 2 * blocks.codes.shape[1]), np.int16)
    for d in range(codes.shape[1]):
        codes[0, d] = blocks.codes[row // LANES, d // 2, row % LANES, d % 2]
    limits = np.empty(1, np.int32)
    limits[0] = limit
    return Rows(codes, blocks.norms[row : row + 1], limits)


@kernel
def _choose(table: Table, blocks: Blocks, used: int, row: int, offer: bool, scale: Scale, log: Ints) -> tuple[int, int]:
    """Make a row's choices afresh, and with `offer`, offer it to the others that are looking.

    Return how many arcs were logged, and how many distances were measured.
    """
    table.counts[row] = logged = measured = 0
    asking, rough = _as_row(blocks, row, _limit(table, row, scale)), np.empty((1, LANES), np.int32)
    for block in range((used - 1) // LANES, -1, -1):  # in a stream that drifts, the latest points are the nearest
        mask = near(blocks, block, asking, (0,), rough)[0]
        while mask:
            other = block * LANES + trailing_zeros(mask)  # type: ignore[call-arg]
            mask &= mask - 1
            if other == row or other >= used or table.vertices[other] < 0:
                continue
            looking = offer and rough[0, other % LANES] <= blocks.limits[other]
            if not (_takes(table, row, other, 0.0) or (looking and _takes(table, other, row, 0.0))):
                continue  # both have enough copies of themselves
            square, measured = _square(table.coordinates, row, other), measured + 1
            if square <= scale[0] and _takes(table, row, other, square):
                _insert(table, row, other, square)
                asking.limits[0] = _limit(table, row, scale)
            if looking and square <= scale[0] and _takes(table, other, row, square):
                dropped = _insert(table, other, row, square)
                blocks.limits[other] = _limit(table, other, scale)
                logged = _note(log, logged, other, row, 1)
                if dropped >= 0:
                    logged = _note(log, logged, other, dropped, -1)
    blocks.limits[row] = asking.limits[0]
    for place in range(table.counts[row]):
        logged = _note(log, logged, row, np.int64(table.chosen[row, place]), 1)  # type: ignore[arg-type]
    return logged, measured


@kernel
def _note(log: Ints, logged: int, row: int, other: int, change: int) -> int:
    log[logged, 0], log[logged, 1], log[logged, 2] = row, other, change
    return logged + 1


@kernel
def _drop_everywhere(table: Table, blocks: Blocks, used: int, row: int, log: Ints) -> int:
    """Take a row out of the others' choices. Log those that had chosen it, and return how many."""
    asking, rough, logged = _as_row(blocks, row, np.int64(-1)), np.empty((1, LANES), np.int32), 0  # type: ignore[arg-type]
    for block in range((used - 1) // LANES + 1):
        mask = near(blocks, block, asking, (0,), rough)[0]
        while mask:
            other, kept = block * LANES + trailing_zeros(mask), 0  # type: ignore[call-arg]
            mask &= mask - 1
            for place in range(table.counts[other]):
                if table.chosen[other, place] != row:
                    table.chosen[other, kept] = table.chosen[other, place]
                    table.squares[other, kept] = table.squares[other, place]
                    kept += 1
            if kept < table.counts[other]:
                table.counts[other], log[logged, 0] = kept, other
                logged += 1
    return logged


@kernel
def _arcs_between(table: Table, first: Ints, second: Ints) -> Ints:
    arcs = np.zeros(len(first), np.int64)
    for pair in range(len(first)):
        for row, other in ((first[pair], second[pair]), (second[pair], first[pair])):
            for place in range(table.counts[row]):
                arcs[pair] += table.chosen[row, place] == other
    return arcs


@kernel
def _measure_choices(table: Table, ceiling: float) -> bool:
    """Fill in the squares. Return whether each row's choices are others, within the ceiling, and in order."""
    for row in range(len(table.vertices)):
        for place in range(table.counts[row] - 1, -1, -1):
            other = np.int64(table.chosen[row, place])
            square = table.squares[row, place] = _square(table.coordinates, row, other)  # type: ignore[arg-type]
            last = place == table.counts[row] - 1
            if other == row or square > ceiling or not (last or _beats(table, row, other, square, place + 1)):  # type: ignore[arg-type]
                return False
    return True
