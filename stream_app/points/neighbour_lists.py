"""Each point's k nearest neighbours, kept exact while points arrive, move and leave.

A change scans every point's one-byte codes on a grid, and measures exactly only the distances that
the grid cannot rule out. So the lists depend on the present points alone, and not on the grid, the
rows or the order of arrival. Every distance in this file is squared.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.points.grid import FAR, LANES, SAMPLE_SIZE, Grid, GridBlocks, GridPoints
from stream_app.points.grid_distances import compare_block
from stream_app.stored import require

ArcChange = tuple[int, int, int]
"""(row, neighbour, change): the neighbour entered the row's list (1), or left it (-1)."""

_Scale = tuple[float, float, float]
"""What turns a distance into a limit on the grid: `max_square`, and the grid's step and slack."""

# A grid that no longer fits the points rules out little. It is replaced after this many exact
# measurements for each point.
_REFIT_AFTER = 50
_NOT_SEARCHING = -1  # the limit of a row that takes no neighbours at present


class NeighbourTable(NamedTuple):
    """A row for each point.

    Of two equally distant points, the nearer is the one whose vertex number is closer to the row's
    own, and then the lower. So copies of a point form a chain, and none of them is a hub.
    """

    vertices: Ints  # -1 for a free row
    coordinates: Floats  # padded with zeros to a multiple of four columns
    counts: Ints  # how many neighbours the row has
    neighbours: Ints  # their rows, nearest first
    squares: Floats  # their squared distances


class NeighbourLists:
    """For each point, its `k` nearest among those at a squared distance of at most `max_square`."""

    def __init__(self, k: int, max_square: float) -> None:
        self.table = NeighbourTable(
            vertices=np.zeros(0, np.int32),
            coordinates=np.zeros((0, 4)),
            counts=np.zeros(0, np.int32),
            neighbours=np.zeros((0, k), np.int32),
            squares=np.zeros((0, k)),
        )
        self._k = k
        self._max_square = max_square
        self._rows_used = 0  # no later row has ever held a point
        self._free_rows: list[int] = []
        self._fit_grid()

    def new_row(self, vertex: int, width: int) -> int:
        """A row for a vertex, with at least `width` columns. The next call must `place` it."""
        row = self._free_rows.pop() if self._free_rows else self._rows_used
        self._rows_used = max(self._rows_used, row + 1)
        self._make_room(width)
        self.table.vertices[row] = vertex
        return row

    def place(self, row: int, columns: list[int], values: list[float]) -> list[ArcChange]:
        """Move a row's point to these values in these columns, and zero in the others."""
        self._make_room(max(columns, default=0) + 1)
        changes, rows_to_refill = self._disconnect(row)
        point = self.table.coordinates[row : row + 1]
        point[0] = 0
        point[0, columns] = values
        self._blocks.put(self._grid.quantise(point), np.array([row]))
        changes += self._search(row, offer=True)
        for other in rows_to_refill:
            changes += self._search(other, offer=False)
        return changes

    def remove(self, row: int) -> list[ArcChange]:
        """Remove a point, and free its row."""
        changes, rows_to_refill = self._disconnect(row)
        self.table.vertices[row] = -1
        self.table.coordinates[row] = 0
        self._free_rows.append(row)
        for other in rows_to_refill:
            changes += self._search(other, offer=False)
        return changes

    def arcs_between(self, first: Ints, second: Ints) -> Ints:
        """For each pair of rows, how many of the two list the other: 0, 1 or 2."""
        return _arcs_between(self.table, first.astype(np.int64), second.astype(np.int64))

    def restore(self, vertices: Ints, coordinates: Floats, counts: Ints, neighbours: Ints) -> None:
        """Take a table that has no free rows, and whose indices are in range.

        Raises `SnapshotError` if its lists are not in order of distance.
        """
        padding = 4 - coordinates.shape[1] % 4
        self.table = NeighbourTable(
            vertices=vertices.copy(),
            coordinates=np.pad(coordinates, ((0, 0), (0, padding))),
            counts=counts.copy(),
            neighbours=neighbours.copy(),
            squares=np.zeros(neighbours.shape),
        )
        self._rows_used = len(vertices)
        require(_measure_and_check_lists(self.table, self._max_square), "the points' nearest")
        self._fit_grid()

    def _disconnect(self, row: int) -> tuple[list[ArcChange], list[int]]:
        """Empty a row's list, and take the row out of all other lists.

        Also return the rows whose lists were full, since they may now find another neighbour.
        """
        table = self.table
        limits = self._blocks.limits
        if limits[row] == _NOT_SEARCHING:  # the row is new
            return [], []
        changes = self._list_as_removals(row)
        table.counts[row] = 0
        limits[row] = _NOT_SEARCHING
        logged = _remove_from_all_lists(table, self._blocks, self._rows_used, row, self._log)
        others = self._log[:logged, 0].tolist()
        changes += [(other, row, -1) for other in others]
        rows_to_refill = [other for other in others if table.counts[other] == self._k - 1]
        limits[rows_to_refill] = _NOT_SEARCHING  # they will search afresh, so need no offers
        return changes, rows_to_refill

    def _search(self, row: int, offer: bool) -> list[ArcChange]:
        """Make a row's list afresh. With `offer`, also enter the row in the lists of others."""
        removals = self._list_as_removals(row)
        logged, measured = _search(
            self.table, self._blocks, self._rows_used, row, offer, self._scale, self._log
        )
        self._measured += measured
        return removals + self._log[:logged].tolist()

    def _list_as_removals(self, row: int) -> list[ArcChange]:
        neighbours = self.table.neighbours[row, : self.table.counts[row]]
        return [(row, neighbour, -1) for neighbour in neighbours.tolist()]

    def _make_room(self, width: int) -> None:
        """Grow the table to the rows in use and to `width` columns, and refit the grid if due."""
        table = self.table
        rows, columns = table.coordinates.shape
        needs_columns = width > columns
        needs_rows = self._rows_used > rows
        if needs_columns:
            extra = max(width - columns, columns // 4)
            padding = (extra + 3) // 4 * 4
            table = table._replace(coordinates=np.pad(table.coordinates, ((0, 0), (0, padding))))
        if needs_rows:
            table = NeighbourTable(
                vertices=grown(table.vertices, self._rows_used, -1),
                coordinates=grown(table.coordinates, self._rows_used),
                counts=grown(table.counts, self._rows_used),
                neighbours=grown(table.neighbours, self._rows_used),
                squares=grown(table.squares, self._rows_used),
            )
        self.table = table
        grid_is_stale = self._measured > _REFIT_AFTER * (self._rows_used + 100)
        if needs_columns or needs_rows or grid_is_stale:
            self._fit_grid()

    def _fit_grid(self) -> None:
        """Lay a new grid over the points. A point's slot in the blocks is its row."""
        table = self.table
        capacity = len(table.vertices)
        points = table.coordinates[: self._rows_used]
        occupied = np.flatnonzero(table.vertices >= 0)
        if len(occupied):
            sample = points[occupied[:: len(occupied) // SAMPLE_SIZE + 1]]
        else:
            sample = np.zeros((1, points.shape[1]))
        self._grid = Grid.around(sample, max_code=127)
        self._scale: _Scale = (self._max_square, self._grid.step, self._grid.slack)
        slots = np.arange(self._rows_used)
        self._blocks = GridBlocks.of(self._grid.quantise(points), slots, capacity, np.int8)
        _set_limits(table, self._blocks, self._scale)
        # Kernels write their `ArcChange`s here: at most two for each other row, and the row's own.
        self._log = np.empty((2 * capacity + self._k, 3), np.int32)
        self._measured = 0  # exact distances since the grid was fitted


@kernel
def _squared_distance(coordinates: Floats, a: int, b: int) -> float:
    """The squared distance between two rows, summed in the same order on every machine.

    Further columns of zeros do not change the result.
    """
    sum0 = sum1 = sum2 = sum3 = 0.0
    for column in range(0, coordinates.shape[1], 4):
        sum0 += (coordinates[a, column] - coordinates[b, column]) ** 2
        sum1 += (coordinates[a, column + 1] - coordinates[b, column + 1]) ** 2
        sum2 += (coordinates[a, column + 2] - coordinates[b, column + 2]) ** 2
        sum3 += (coordinates[a, column + 3] - coordinates[b, column + 3]) ** 2
    return (sum0 + sum1) + (sum2 + sum3)


@kernel
def _is_nearer(table: NeighbourTable, row: int, other: int, square: float, rank: int) -> bool:
    """Whether `other`, at that squared distance from a row, is nearer than its neighbour `rank`."""
    if square != table.squares[row, rank]:
        return square < table.squares[row, rank]
    own_vertex = table.vertices[row]
    new_vertex = table.vertices[other]
    old_vertex = table.vertices[table.neighbours[row, rank]]
    new_key = (abs(new_vertex - own_vertex), new_vertex)
    old_key = (abs(old_vertex - own_vertex), old_vertex)
    return new_key < old_key


@kernel
def _would_list(table: NeighbourTable, row: int, other: int, square: float) -> bool:
    """Whether `other`, at that squared distance, would be among a row's k nearest."""
    k = table.neighbours.shape[1]
    return table.counts[row] < k or _is_nearer(table, row, other, square, k - 1)


@kernel
def _insert(table: NeighbourTable, row: int, other: int, square: float) -> int:
    """Insert a neighbour in a row's sorted list. Return the one that it pushes out, or -1."""
    k = table.neighbours.shape[1]
    rank = table.counts[row]
    pushed_out = -1
    if rank == k:
        rank -= 1
        pushed_out = table.neighbours[row, rank]
    else:
        table.counts[row] += 1
    while rank > 0 and _is_nearer(table, row, other, square, rank - 1):
        table.neighbours[row, rank] = table.neighbours[row, rank - 1]
        table.squares[row, rank] = table.squares[row, rank - 1]
        rank -= 1
    table.neighbours[row, rank] = other
    table.squares[row, rank] = square
    return pushed_out


@kernel
def _limit(table: NeighbourTable, row: int, scale: _Scale) -> int:
    """The squared distance on the grid beyond which no point can enter a row's list."""
    max_square, step, slack = scale
    k = table.neighbours.shape[1]
    farthest = table.squares[row, k - 1] if table.counts[row] == k else max_square
    steps = np.sqrt(farthest) / step + slack
    return int(min(steps**2, FAR))


@kernel
def _set_limits(table: NeighbourTable, blocks: GridBlocks, scale: _Scale) -> None:
    for row in range(len(table.vertices)):
        if table.vertices[row] >= 0:
            blocks.limits[row] = _limit(table, row, scale)


@kernel
def _as_query(blocks: GridBlocks, row: int) -> GridPoints:
    """Copy one point out of the blocks. Its limit lets no other point through."""
    codes = np.empty((1, 2 * blocks.codes.shape[1]), np.int16)
    for column in range(codes.shape[1]):
        codes[0, column] = blocks.codes[row // LANES, column // 2, row % LANES, column % 2]
    limits = np.empty(1, np.int32)
    limits[0] = _NOT_SEARCHING
    return GridPoints(codes, blocks.norms[row : row + 1], limits)


@kernel
def _search(
    table: NeighbourTable,
    blocks: GridBlocks,
    rows_used: int,
    row: int,
    offer: bool,
    scale: _Scale,
    log: Ints,
) -> tuple[int, int]:
    """Make a row's list afresh. With `offer`, also enter the row in the lists of others.

    Return how many changes were written to `log`, and how many distances were measured exactly.
    """
    max_square = scale[0]
    logged = 0
    measured = 0
    table.counts[row] = 0
    query = _as_query(blocks, row)
    query.limits[0] = _limit(table, row, scale)
    grid_squares = np.empty((1, LANES), np.int32)
    # The last block is first, because in a stream that drifts the latest points are the nearest.
    for block in range((rows_used - 1) // LANES, -1, -1):
        mask = compare_block(blocks, block, query, (0,), grid_squares)[0]
        while mask:
            other = block * LANES + trailing_zeros(mask)  # type: ignore[call-arg]
            mask &= mask - 1  # clears that lane's bit
            if other == row or other >= rows_used or table.vertices[other] < 0:
                continue
            offering = offer and grid_squares[0, other % LANES] <= blocks.limits[other]
            # A list that is full of the point's own copies may refuse even a distance of zero.
            may_enter_own = _would_list(table, row, other, 0.0)
            if not (may_enter_own or (offering and _would_list(table, other, row, 0.0))):
                continue
            square = _squared_distance(table.coordinates, row, other)
            measured += 1
            if square > max_square:
                continue
            if _would_list(table, row, other, square):
                _insert(table, row, other, square)
                query.limits[0] = _limit(table, row, scale)
            if offering and _would_list(table, other, row, square):
                pushed_out = _insert(table, other, row, square)
                blocks.limits[other] = _limit(table, other, scale)
                logged = _log_change(log, logged, other, row, 1)
                if pushed_out >= 0:
                    logged = _log_change(log, logged, other, pushed_out, -1)
    blocks.limits[row] = query.limits[0]
    for rank in range(table.counts[row]):
        logged = _log_change(log, logged, row, table.neighbours[row, rank], 1)
    return logged, measured


@kernel
def _log_change(log: Ints, logged: int, row: int, neighbour: int, change: int) -> int:
    """Append an `ArcChange` to a log of `logged` entries. Return its new length."""
    log[logged, 0] = row
    log[logged, 1] = neighbour
    log[logged, 2] = change
    return logged + 1


@kernel
def _remove_from_all_lists(
    table: NeighbourTable, blocks: GridBlocks, rows_used: int, row: int, log: Ints
) -> int:
    """Take a row out of the others' lists. Write those rows to `log[:, 0]`, and return how many."""
    query = _as_query(blocks, row)
    grid_squares = np.empty((1, LANES), np.int32)
    logged = 0
    for block in range((rows_used - 1) // LANES + 1):
        # Only a point that has the row within its own limit can have listed it.
        mask = compare_block(blocks, block, query, (0,), grid_squares)[0]
        while mask:
            other = block * LANES + trailing_zeros(mask)  # type: ignore[call-arg]
            mask &= mask - 1  # clears that lane's bit
            kept = 0
            for rank in range(table.counts[other]):
                if table.neighbours[other, rank] != row:
                    table.neighbours[other, kept] = table.neighbours[other, rank]
                    table.squares[other, kept] = table.squares[other, rank]
                    kept += 1
            if kept < table.counts[other]:
                table.counts[other] = kept
                log[logged, 0] = other
                logged += 1
    return logged


@kernel
def _arcs_between(table: NeighbourTable, first: Ints, second: Ints) -> Ints:
    arcs = np.zeros(len(first), np.int64)
    for pair in range(len(first)):
        for row, other in ((first[pair], second[pair]), (second[pair], first[pair])):
            for rank in range(table.counts[row]):
                if table.neighbours[row, rank] == other:
                    arcs[pair] += 1
    return arcs


@kernel
def _measure_and_check_lists(table: NeighbourTable, max_square: float) -> bool:
    """Fill in `table.squares`.

    Return whether every list holds only other rows, within `max_square`, and nearest first.
    """
    for row in range(len(table.vertices)):
        last_rank = table.counts[row] - 1
        for rank in range(last_rank, -1, -1):
            other = table.neighbours[row, rank]
            square = _squared_distance(table.coordinates, row, other)
            table.squares[row, rank] = square
            if other == row or square > max_square:
                return False
            if rank < last_rank and not _is_nearer(table, row, other, square, rank + 1):
                return False
    return True
