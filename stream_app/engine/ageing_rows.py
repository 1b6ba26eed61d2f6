"""The rows in which `Ageing` keeps additions: their layout, and the kernels that change them.

An *addition* gave a weight to a *pair*: an edge's two ends, or one vertex twice. Each has a row,
which lies in two structures:

- Its pair's additions form a ring, whose first row is found in a hash table.
- The dated additions form a heap by time, so each costs O(log n) to keep and to expire.

Under the rule `max`, a ring has only the additions that are the heaviest now, or will be once
others have expired. So each is later and lighter than the one before.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import MAX, NO_WEIGHT, REPLACE
from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.draws import scrambled

FOR_GOOD = 1e300  # the time of an addition that never expires
NO_ROW = 0  # so that a table of zeros is empty

# The columns of `links`. PLACE is in the heap, or else in the list of the undated.
LOW, HIGH, BEFORE, AFTER, PLACE, IS_DATED, BY_MAXIMUM = range(7)
LINKS = 7
TIME, WEIGHT, SERIAL = range(3)  # the columns of `values`
VALUES = 3
DATED, UNDATED, FIRST_FREE, LAST_USED, LAST_SERIAL = range(5)  # the `counters`
COUNTERS = 5


class AgeingRows(NamedTuple):
    """`table` has each pair's first row, and `pairs_of` counts the pairs that each vertex is in."""

    links: Ints
    values: Floats
    table: Ints
    heap: Ints
    undated: Ints
    pairs_of: Ints
    counters: Ints


class Addition(NamedTuple):
    """Unless it `is_dated`, its time is one that it claims and the clock has not confirmed."""

    a: int
    b: int
    weight: float
    time: float
    is_dated: bool


class Expired(NamedTuple):
    """The pair and weight of each addition that expired, and the weight then `left`, or 0."""

    ends: Ints
    weights: Floats
    left: Floats


@tight
def add(rows: AgeingRows, new: Addition, repeats: int, total: float) -> float:
    """Count an addition, and return its pair's weight. There must be an unused row.

    A pair's weight is taken to be that of its first addition. The caller adds up the sums, and
    gives the `total` of a pair that has several; otherwise that is NaN.
    """
    a, b, weight, time, is_dated = new
    first = first_row(rows, a, b)
    by_maximum = repeats == MAX
    if first != NO_ROW and repeats == REPLACE:
        latest = _latest(rows, first)
        if is_dated or latest == FOR_GOOD:
            time = max(time, latest)
            is_dated = True
        remove(rows, a, b)
    elif first != NO_ROW and rows.links[first, BY_MAXIMUM] != by_maximum:
        # What was counted by the other rule goes on as one addition.
        latest = _latest(rows, first)
        whole = rows.values[first, WEIGHT] if np.isnan(total) else total
        has_date = latest > -np.inf
        remove(rows, a, b)
        count(rows, Addition(a, b, whole, latest if has_date else FOR_GOOD, has_date), by_maximum)
    count(rows, Addition(a, b, weight, time, is_dated), by_maximum)
    return _weight_of(rows, a, b)


@tight
def count(rows: AgeingRows, new: Addition, by_maximum: bool) -> None:
    """Put an addition beside any others of its pair, which were counted by the same rule."""
    weight = new.weight if new.weight > 0 and new.weight != NO_WEIGHT else 0.0
    first = first_row(rows, new.a, new.b)
    later = _first_not_before(rows, first, new.time) if by_maximum else NO_ROW
    if later != NO_ROW and rows.values[later, WEIGHT] >= weight:
        return
    row = _new_row(rows, new, weight, by_maximum)
    _join_ring(rows, row, first, later)
    if not by_maximum:
        return

    # Those that are neither later nor heavier will never count.
    if later != NO_ROW and rows.values[later, TIME] == new.time:
        drop(rows, later)
    while first_row(rows, new.a, new.b) != row:
        earlier = rows.links[row, BEFORE]
        if rows.values[earlier, WEIGHT] > weight:
            break
        drop(rows, earlier)


@tight
def remove(rows: AgeingRows, a: int, b: int) -> None:
    """Count none of a pair's additions any longer."""
    row = first_row(rows, a, b)
    while row != NO_ROW:
        drop(rows, row)
        row = first_row(rows, a, b)


@tight
def drop(rows: AgeingRows, row: int) -> None:
    """Count one addition no longer."""
    _leave_ring(rows, row)
    place = rows.links[row, PLACE]
    if rows.links[row, IS_DATED]:
        rows.counters[DATED] -= 1
        last = rows.heap[rows.counters[DATED]]
        if last != row:
            _sift(rows, last, place)
    else:
        rows.counters[UNDATED] -= 1
        last = rows.undated[rows.counters[UNDATED]]
        rows.undated[place] = last
        rows.links[last, PLACE] = place
    rows.links[row, AFTER] = rows.counters[FIRST_FREE]
    rows.counters[FIRST_FREE] = row


@kernel
def due(rows: AgeingRows, until: float, most: int) -> Ints:
    """The rows of up to so many additions that were made by a time."""
    found = np.empty(min(most, rows.counters[DATED]), np.int64)  # unwritten pages cost nothing
    size = 0
    place = 0
    while place >= 0 and size < most:
        if place < rows.counters[DATED] and rows.values[rows.heap[place], TIME] <= until:
            found[size] = rows.heap[place]
            size += 1
            place = 2 * place + 1
        else:
            while place > 0 and place % 2 == 0:
                place = (place - 1) // 2
            place = place + 1 if place else -1
    return found[:size]


@kernel
def expire(rows: AgeingRows, additions: int) -> Expired:
    """Drop so many of the earliest additions."""
    expired = Expired(np.empty((additions, 2), np.int64), np.empty(additions), np.empty(additions))
    for k in range(additions):
        row = rows.heap[0]
        a = expired.ends[k, 0] = rows.links[row, LOW]
        b = expired.ends[k, 1] = rows.links[row, HIGH]
        expired.weights[k] = rows.values[row, WEIGHT]
        drop(rows, row)
        expired.left[k] = _weight_of(rows, a, b)
    return expired


@kernel
def ended_vertices(expired: Expired) -> Ints:
    """The ends of the pairs that have no addition left. A vertex may come more than once."""
    vertices = np.empty(2 * len(expired.ends), np.int64)
    size = 0
    for k in range(len(expired.ends)):
        if expired.left[k] == 0:
            vertices[size] = expired.ends[k, 0]
            vertices[size + 1] = expired.ends[k, 1]
            size += 2
    return vertices[:size]


@tight
def is_idle(rows: AgeingRows, labels: Ints, vertex: int) -> bool:
    """Whether nothing keeps a vertex. The edges by which points link themselves do not."""
    return labels[vertex] < 0 and rows.pairs_of[vertex] == 0


@tight
def first_row(rows: AgeingRows, a: int, b: int) -> int:
    """The first addition of a pair, or NO_ROW."""
    return rows.table[_slot_of(rows, a, b)]


@tight
def fill_table(rows: AgeingRows, firsts: Ints) -> None:
    """Enter the first rows of some pairs in a table that lacks them."""
    for row in firsts:
        rows.table[_slot_of(rows, rows.links[row, LOW], rows.links[row, HIGH])] = row


@tight
def _weight_of(rows: AgeingRows, a: int, b: int) -> float:
    first = first_row(rows, a, b)
    if first == NO_ROW:
        return 0.0
    return rows.values[first, WEIGHT] if rows.values[first, WEIGHT] > 0 else NO_WEIGHT


@tight
def _new_row(rows: AgeingRows, new: Addition, weight: float, by_maximum: bool) -> int:
    """Fill an unused row, and put it in the heap or among the undated."""
    counters = rows.counters
    row = counters[FIRST_FREE]
    if row == NO_ROW:
        counters[LAST_USED] += 1
        row = counters[LAST_USED]
    else:
        counters[FIRST_FREE] = rows.links[row, AFTER]
    counters[LAST_SERIAL] += 1
    rows.links[row, LOW] = min(new.a, new.b)
    rows.links[row, HIGH] = max(new.a, new.b)
    rows.links[row, IS_DATED] = new.is_dated
    rows.links[row, BY_MAXIMUM] = by_maximum
    rows.values[row, TIME] = new.time
    rows.values[row, WEIGHT] = weight
    rows.values[row, SERIAL] = counters[LAST_SERIAL]
    if new.is_dated:
        counters[DATED] += 1
        _sift(rows, row, counters[DATED] - 1)
    else:
        rows.undated[counters[UNDATED]] = row
        rows.links[row, PLACE] = counters[UNDATED]
        counters[UNDATED] += 1
    return row


# The rings


@tight
def _latest(rows: AgeingRows, first: int) -> float:
    """The time of a ring's last addition that is dated, or minus infinity."""
    latest = -np.inf
    row = first
    while True:
        if rows.links[row, IS_DATED]:
            latest = max(latest, rows.values[row, TIME])
        row = rows.links[row, AFTER]
        if row == first:
            return latest


@tight
def _first_not_before(rows: AgeingRows, first: int, time: float) -> int:
    """In a ring that is in time order, the first addition at or after a time, or NO_ROW."""
    found = NO_ROW
    row = first
    while found != first:
        row = rows.links[row, BEFORE]
        if rows.values[row, TIME] < time:
            break
        found = row
    return found


@tight
def _join_ring(rows: AgeingRows, row: int, first: int, later: int) -> None:
    """Put a row before `later`, or for NO_ROW at the end, in the ring that begins with `first`."""
    links = rows.links
    if first == NO_ROW:
        links[row, BEFORE] = links[row, AFTER] = row
        _count_pair(rows, row, 1)
    else:
        after = first if later == NO_ROW else later
        before = links[after, BEFORE]
        links[row, BEFORE] = before
        links[row, AFTER] = after
        links[before, AFTER] = links[after, BEFORE] = row
    if later == first:
        rows.table[_slot_of(rows, links[row, LOW], links[row, HIGH])] = row


@tight
def _leave_ring(rows: AgeingRows, row: int) -> None:
    links = rows.links
    slot = _slot_of(rows, links[row, LOW], links[row, HIGH])
    before = links[row, BEFORE]
    after = links[row, AFTER]
    links[before, AFTER] = after
    links[after, BEFORE] = before
    if after == row:
        _empty_slot(rows, slot)
        _count_pair(rows, row, -1)
    elif rows.table[slot] == row:
        rows.table[slot] = after


@tight
def _count_pair(rows: AgeingRows, row: int, change: int) -> None:
    rows.pairs_of[rows.links[row, LOW]] += change
    rows.pairs_of[rows.links[row, HIGH]] += change


# The hash table, with linear probing


@tight
def _home(rows: AgeingRows, low: int, high: int) -> int:
    return scrambled((low << 32) + high) & (len(rows.table) - 1)


@tight
def _slot_of(rows: AgeingRows, a: int, b: int) -> int:
    """Where a pair is in the table, or else where it belongs."""
    low = min(a, b)
    high = max(a, b)
    slot = _home(rows, low, high)
    while True:
        row = rows.table[slot]
        if row == NO_ROW or (rows.links[row, LOW] == low and rows.links[row, HIGH] == high):
            return slot
        slot = (slot + 1) & (len(rows.table) - 1)


@tight
def _empty_slot(rows: AgeingRows, gap: int) -> None:
    """Move up any later entry that the gap would cut off from its home."""
    mask = len(rows.table) - 1
    slot = (gap + 1) & mask
    while rows.table[slot] != NO_ROW:
        row = rows.table[slot]
        home = _home(rows, rows.links[row, LOW], rows.links[row, HIGH])
        if (slot - home) & mask >= (slot - gap) & mask:
            rows.table[gap] = row
            gap = slot
        slot = (slot + 1) & mask
    rows.table[gap] = NO_ROW


# The heap


@tight
def _is_earlier(rows: AgeingRows, row: int, other: int) -> bool:
    if rows.values[row, TIME] == rows.values[other, TIME]:
        return rows.values[row, SERIAL] < rows.values[other, SERIAL]
    return rows.values[row, TIME] < rows.values[other, TIME]


@tight
def _sift(rows: AgeingRows, row: int, gap: int) -> None:
    """Put a row in the heap, by moving a gap up or down to where the row belongs."""
    heap = rows.heap
    size = rows.counters[DATED]
    while gap > 0 and _is_earlier(rows, row, heap[(gap - 1) // 2]):
        _put(rows, heap[(gap - 1) // 2], gap)
        gap = (gap - 1) // 2
    while 2 * gap + 1 < size:
        child = 2 * gap + 1
        if child + 1 < size and _is_earlier(rows, heap[child + 1], heap[child]):
            child += 1
        if not _is_earlier(rows, heap[child], row):
            break
        _put(rows, heap[child], gap)
        gap = child
    _put(rows, row, gap)


@tight
def _put(rows: AgeingRows, row: int, place: int) -> None:
    rows.heap[place] = row
    rows.links[row, PLACE] = place
