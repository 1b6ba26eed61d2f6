"""The rows in which vertices' interactions are summed: their layout, reading and updating.

A *channel* is a relation seen from one end: 2r is what a vertex sent in relation r, and 2r + 1 what
it received. A vertex has a linked list of rows, one for each channel that it has used. Where edges
age, a row covers only a quarter of their lifetime, and is dead once its last interaction is a
lifetime old. So a vertex never has more than a few rows for a channel.

An interaction that is dated ahead of the clock has a row of its own until `settle`, so that a wrong
date fades no other's count.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, tight

SENT, RECEIVED = range(2)
HOUR = 3600.0
SPANS = (HOUR, 24 * HOUR, 7 * 24 * HOUR, 30 * 24 * HOUR)  # over which a count fades to 1/e
ROWS_PER_LIFETIME = 4
LARGEST_NUMBER = 1e150  # so that no sum overflows

NEXT, CHANNEL = range(2)  # the columns of `links`
NO_ROW = -1
# The columns of `sums`. FIRST and LAST are times: infinity and minus infinity until there is one.
COUNT, FIRST, LAST, RECENT = range(4)  # RECENT has a column for each span, as it stood at LAST
FIRST_FEATURE = RECENT + len(SPANS)
# Each edge feature then has these: how many values it has had, their total, and their extremes.
VALUES, TOTAL, LEAST, GREATEST = range(4)
PER_FEATURE = 4


class ActivityRows(NamedTuple):
    """`heads` has each vertex's first row, and `links` and `sums` an entry for each row.

    `free` has the first row of the list of unused ones, and the number of rows in use. `lifetime`
    is infinite unless edges age.
    """

    heads: Ints
    links: Ints
    sums: Floats
    free: Ints
    lifetime: float


@tight
def record(
    rows: ActivityRows,
    sources: Ints,
    targets: Ints,
    relations: Ints,
    times: Floats,
    features: Floats,
    now: float,
) -> None:
    """Count some interactions at both their ends. There must be two unused rows for each.

    A time, a feature or `now` is NaN where there is none.
    """
    for k in range(len(sources)):
        record_one(rows, sources[k], targets[k], relations[k], times[k], features[k], now)


@tight
def record_one(
    rows: ActivityRows,
    source: int,
    target: int,
    relation: int,
    time: float,
    features: Floats,
    now: float,
) -> None:
    sent = _row_for(rows, source, 2 * relation + SENT, time, now)
    _add(rows.sums[sent], time, features)
    received = _row_for(rows, target, 2 * relation + RECEIVED, time, now)
    _add(rows.sums[received], time, features)


@tight
def feature_count(rows: ActivityRows) -> int:
    return (rows.sums.shape[1] - FIRST_FEATURE) // PER_FEATURE


@tight
def settle(rows: ActivityRows, vertices: Ints, now: float) -> None:
    """Bring some vertices' rows up to a clock that is believed.

    Each row is dated, the dead ones go, and those that then cover the same time become one.
    """
    for vertex in vertices:
        previous = NO_ROW
        row = rows.heads[vertex]
        while row != NO_ROW:
            following = rows.links[row, NEXT]
            _date(rows, row, now)
            if is_dead(rows, row, now) or _merge_into_earlier(rows, vertex, row, now):
                _link(rows, vertex, previous, following)
                _release(rows, row)
            else:
                previous = row
            row = following


@tight
def clear(rows: ActivityRows, vertex: int) -> None:
    """Forget all of a vertex's activity."""
    row = rows.heads[vertex]
    rows.heads[vertex] = NO_ROW
    while row != NO_ROW:
        following = rows.links[row, NEXT]
        _release(rows, row)
        row = following


@tight
def is_dead(rows: ActivityRows, row: int, now: float) -> bool:
    return -np.inf < rows.sums[row, LAST] <= now - rows.lifetime


@tight
def reset(sums: Floats) -> None:
    """Make a row of sums stand for no interactions."""
    for column in range(len(sums)):
        sums[column] = 0
    sums[FIRST] = np.inf
    sums[LAST] = -np.inf


@tight
def merge(sums: Floats, other: Floats) -> None:
    """Add one row of sums to another."""
    sums[COUNT] += other[COUNT]
    if other[LAST] > -np.inf:
        _move_last_time(sums, other[LAST])
        sums[FIRST] = min(sums[FIRST], other[FIRST])
        for span in range(len(SPANS)):
            sums[RECENT + span] += recent_count(other, span, sums[LAST])
    for at in range(FIRST_FEATURE, len(sums), PER_FEATURE):
        if other[at + VALUES]:
            _widen(sums, at, other[at + LEAST], other[at + GREATEST])
            sums[at + VALUES] += other[at + VALUES]
            sums[at + TOTAL] += other[at + TOTAL]


@tight
def recent_count(sums: Floats, span: int, now: float) -> float:
    """The count of a row's interactions, each faded by its age."""
    if not now > sums[LAST] > -np.inf:
        return sums[RECENT + span]
    return sums[RECENT + span] * np.exp((sums[LAST] - now) / SPANS[span])


@tight
def _row_for(rows: ActivityRows, vertex: int, channel: int, time: float, now: float) -> int:
    """The row that takes an interaction, which is made if need be. Dead rows go on the way."""
    previous = NO_ROW
    row = rows.heads[vertex]
    while row != NO_ROW:
        following = rows.links[row, NEXT]
        if is_dead(rows, row, now):
            _link(rows, vertex, previous, following)
            _release(rows, row)
        elif rows.links[row, CHANNEL] == channel and _covers(rows, row, time, now):
            return row
        else:
            previous = row
        row = following

    row = rows.free[0]
    rows.free[0] = rows.links[row, NEXT]
    rows.free[1] += 1
    rows.links[row, NEXT] = NO_ROW
    rows.links[row, CHANNEL] = channel
    reset(rows.sums[row])
    _link(rows, vertex, previous, row)
    return row


@tight
def _date(rows: ActivityRows, row: int, now: float) -> None:
    """Date a row now if it is ahead of the clock, or if it must age and has no time."""
    sums = rows.sums[row]
    if sums[LAST] > now or (sums[LAST] == -np.inf and rows.lifetime < np.inf):
        sums[FIRST] = min(sums[FIRST], now)
        sums[LAST] = now


@tight
def _merge_into_earlier(rows: ActivityRows, vertex: int, row: int, now: float) -> bool:
    """Add a row to one before it that covers its channel and time. Return whether there is one."""
    earlier = rows.heads[vertex]
    while earlier != row:
        is_same_channel = rows.links[earlier, CHANNEL] == rows.links[row, CHANNEL]
        if is_same_channel and _covers(rows, earlier, rows.sums[row, LAST], now):
            merge(rows.sums[earlier], rows.sums[row])
            return True
        earlier = rows.links[earlier, NEXT]
    return False


@tight
def _covers(rows: ActivityRows, row: int, time: float, now: float) -> bool:
    """Whether an interaction at a time belongs in a row of its channel."""
    last = rows.sums[row, LAST]
    if time > now or last > now:
        return time == last
    if rows.lifetime == np.inf or np.isnan(time) or last == -np.inf:
        return True
    quarter = rows.lifetime / ROWS_PER_LIFETIME
    return np.floor(time / quarter) == np.floor(last / quarter)


@tight
def _link(rows: ActivityRows, vertex: int, previous: int, row: int) -> None:
    if previous == NO_ROW:
        rows.heads[vertex] = row
    else:
        rows.links[previous, NEXT] = row


@tight
def _release(rows: ActivityRows, row: int) -> None:
    rows.links[row, NEXT] = rows.free[0]
    rows.free[0] = row
    rows.free[1] -= 1


@tight
def _add(sums: Floats, time: float, features: Floats) -> None:
    sums[COUNT] += 1
    if not np.isnan(time):
        _move_last_time(sums, time)
        sums[FIRST] = min(sums[FIRST], time)
        for span in range(len(SPANS)):
            sums[RECENT + span] += np.exp((time - sums[LAST]) / SPANS[span])
    for feature in range(len(features)):
        if not np.isnan(features[feature]):
            value = min(max(features[feature], -LARGEST_NUMBER), LARGEST_NUMBER)
            at = FIRST_FEATURE + PER_FEATURE * feature
            _widen(sums, at, value, value)
            sums[at + VALUES] += 1
            sums[at + TOTAL] += value


@tight
def _move_last_time(sums: Floats, time: float) -> None:
    """If a time is later than a row's last, fade the row's counts to it."""
    if time > sums[LAST]:
        for span in range(len(SPANS)):
            sums[RECENT + span] = recent_count(sums, span, time)
        sums[LAST] = time


@tight
def _widen(sums: Floats, at: int, least: float, greatest: float) -> None:
    is_first = sums[at + VALUES] == 0
    if is_first or least < sums[at + LEAST]:
        sums[at + LEAST] = least
    if is_first or greatest > sums[at + GREATEST]:
        sums[at + GREATEST] = greatest
