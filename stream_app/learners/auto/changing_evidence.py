"""What speaks for each class at a vertex when labels change.

Most kinds are the logarithm of a ratio: the labels of the class seen in some company (this vertex, those near it, all)
and at some times (ever, lately, at this hour), over the number that was to be expected there.
"""

import numpy as np

from stream_app.graph import treap
from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.walk import explore
from stream_app.learners.auto.changing_memory import (
    ALL,
    BEFORE_LAST,
    BELIEF,
    COUNT,
    DAY,
    DAY_TERMS,
    DAYS,
    FADED,
    HOURS,
    LAST,
    OWN_TERMS,
    SCALES,
    SEEN,
    SLOTS,
    WEEK,
    WEEK_TERMS,
    WEEKS,
    along,
    cycle,
    expected,
    fade,
    frequency,
    in_season,
    lately,
)
from stream_app.learners.auto.softmax import CLASS, EXTRA, SOURCE

# The columns of the kinds. Those that fade take one for each scale.
COMMON = 0
USUAL, UNUSUAL, OWN_LAST, OWN_BEFORE_LAST, OWN_HOUR, OWN_FADED, OWN_LATELY = 1, 2, 3, 4, 5, 6, 9
ALL_HOUR, ALL_WEEK, ALL_LATELY = 12, 13, 14
NEAR_USUAL, NEAR_HOUR, NEAR_FADED, NEAR_SURPRISE, NEAR_LATELY = 17, 18, 19, 22, 25
SPINE, STOPPED, LOG_STOPPED, LOG_VISITED = 28, 29, 30, 31
KINDS = 32
GROUPS = {"prior": [COMMON], "time": list(range(USUAL, NEAR_USUAL)), "graph": list(range(NEAR_USUAL, KINDS))}

# The first weights, for a vertex that has had no label and for one that has.
NEW_WEIGHTS, KNOWN_WEIGHTS = np.zeros(KINDS), np.zeros(KINDS)
NEW_WEIGHTS[[SPINE, STOPPED, LOG_STOPPED, LOG_VISITED]] = 0.3, 1.5, 0.7, 0.8
KNOWN_WEIGHTS[[COMMON, USUAL, OWN_LAST, OWN_FADED + 1, NEAR_FADED + 1]] = 0.7, 0.7, 1.0, 1.0, 0.5

NEAREST = 32  # labelled vertices whose past is read
_COMMONEST = 8  # classes that are candidates wherever the vertex is
_FLOOR = 0.05  # added to a share before its logarithm is taken
_FEW = 0.3  # labels' worth of belief that a vertex has lately been as usual


@kernel
def company(rows: Ints, targets: Ints, weights: Floats, labels: Ints, held: Ints, vertex: int) -> tuple[Ints, Floats]:
    """The other labelled vertices that walks from a vertex meet, the NEAREST first and in order.

    With each go its share of the visits and its share of the walks that stop at a label.
    """
    reached, stopped, visited = explore(rows, targets, weights, labels, vertex)
    others, shares, count = np.empty(len(reached), np.int32), np.empty((len(reached), 2)), 0
    all_visited = all_stopped = 1e-300
    for place in range(1, len(reached)):
        other = reached[place]
        if held[other, LAST] >= 0:
            root = np.sqrt(rows[other, DEGREE])
            visits, stops = visited[place] / (root * np.sqrt(root)), max(stopped[place], 0.0)  # a hub says less
            all_visited, all_stopped, k = all_visited + visits, all_stopped + stops, count
            while k and visits > shares[min(k, NEAREST) - 1, 0]:
                above = min(k, NEAREST) - 1
                others[k], shares[k, 0], shares[k, 1] = others[above], shares[above, 0], shares[above, 1]
                k = above
            others[k], shares[k, 0], shares[k, 1] = other, visits, stops
            count += 1
    for k in range(count):
        shares[k, 0], shares[k, 1] = shares[k, 0] / all_visited, shares[k, 1] / all_stopped
    return others[:count], shares[:count]


@kernel
def gather(
    held: Ints,
    sums: Floats,
    times: Floats,
    totals: Floats,
    class_times: Floats,
    spine: Ints,
    others: Ints,
    shares: Floats,
    features: Floats,
    vertex: int,
    moment: float,
    unit: float,
    timed: bool,
) -> Floats:
    """A row of evidence for each candidate class. `features` has a row for every class, and its columns come last.

    The other classes share a last row, whose CLASS is minus their number. So the cost hardly grows with the classes.
    """
    classes, on_spine = len(features), -1 if sums[vertex, ALL, COUNT] else treap.nearest_marked(spine, vertex)
    table, row_of = _candidates(held, totals, others, features, vertex, on_spine)
    common, rest = np.empty(len(table)), 1.0
    for row in range(len(table)):
        label = int(table[row, CLASS])
        common[row] = frequency(totals, classes, label) if label >= 0 else max(rest, 1e-12) / -label
        table[row, COMMON], rest = np.log(common[row]), rest - common[row]
    hour = cycle(moment, DAY, OWN_TERMS, timed)
    if sums[vertex, ALL, COUNT]:
        _own(table, common, held[vertex], sums[vertex], totals, classes, moment - times[vertex], unit, hour)
    _everywhere(table, common, totals, class_times, moment, unit, timed)
    _nearby(table, common, row_of, held, sums, times, others[:NEAREST], shares[:, 0], moment, unit, hour)
    for k, other in enumerate(others):
        row = row_of[held[other, LAST]]
        if row >= 0:
            table[row, LOG_VISITED] += shares[k, 0]
            table[row, STOPPED] += shares[k, 1]
    for row in range(len(table)):
        table[row, LOG_VISITED] = np.log(table[row, LOG_VISITED] / _FLOOR + 1)
        table[row, LOG_STOPPED] = np.log(table[row, STOPPED] / _FLOOR + 1)
    if on_spine >= 0 and held[on_spine, LAST] >= 0:
        table[row_of[held[on_spine, LAST]], SPINE] = 1
    for label in range(classes if features.shape[1] else 0):
        row = row_of[label]
        for kind in range(features.shape[1]):
            table[row, KINDS + kind] += features[label, kind] / max(1, -table[row, CLASS])
    return table


@kernel
def _candidates(
    held: Ints, totals: Floats, others: Ints, features: Floats, vertex: int, on_spine: int
) -> tuple[Floats, Ints]:
    """A table with only CLASS and SOURCE filled in, and each class's row in it, or -1."""
    classes = len(features)
    named = [(np.int64(held[vertex, LAST]), vertex)]
    for other in others[:NEAREST]:
        named.append((np.int64(held[other, LAST]), np.int64(other)))  # type: ignore[arg-type]
    if on_spine >= 0:
        named.append((np.int64(held[on_spine, LAST]), on_spine))
    for label in held[vertex]:
        named.append((np.int64(label), -1))
    for label in _largest(totals[1 : classes + 1, SEEN, COUNT]):
        named.append((label, -1))
    if features.shape[1]:
        for label in _largest(features.sum(axis=1)):
            named.append((label, -1))
    table = np.zeros((min(classes, len(named)) + 1, KINDS + features.shape[1] + EXTRA))
    row_of, count = np.full(classes, -1, np.int32), 0
    for label, source in named:
        if label >= 0 and row_of[label] < 0:
            table[count, CLASS], table[count, SOURCE], row_of[label] = label, source, count
            count += 1
    table[count, CLASS], table[count, SOURCE] = count - classes, -1
    return table[: count + (count < classes)], row_of


@kernel
def _largest(values: Floats) -> Ints:
    """Where the few largest values are, largest first and then earliest first."""
    best, count = np.empty(_COMMONEST + 1, np.int64), 0
    for place in range(len(values)):
        k = count
        while k and values[best[k - 1]] < values[place]:
            best[k] = best[k - 1]
            k -= 1
        best[k], count = place, min(count + 1, _COMMONEST)
    return best[:count]


@kernel
def _own(
    table: Floats,
    common: Floats,
    held: Ints,
    sums: Floats,
    totals: Floats,
    classes: int,
    age: float,
    unit: float,
    hour: Floats,
) -> None:
    """Fill in what a vertex's own labels say."""
    never, at_hour = np.zeros_like(sums[ALL]), along(sums[ALL], HOURS, hour)
    for row in range(len(table)):
        label, of_class = int(table[row, CLASS]), never
        if label >= 0:
            for slot in range(SLOTS):
                if held[slot] == label:
                    of_class = sums[slot]
            table[row, OWN_LAST], table[row, OWN_BEFORE_LAST] = held[LAST] == label, held[BEFORE_LAST] == label
        usual = (of_class[COUNT] + BELIEF * common[row]) / (sums[ALL, COUNT] + BELIEF)
        table[row, USUAL] = np.log(usual / common[row])
        due = expected(held, sums, totals, classes, label, common[row])
        table[row, UNUSUAL] = np.log((of_class[COUNT] + 1) / (due + 1))
        table[row, OWN_HOUR] = np.log((along(of_class, HOURS, hour) / usual + BELIEF) / (at_hour + BELIEF))
        for scale in range(len(SCALES)):
            left = fade(age, unit, scale)
            table[row, OWN_FADED + scale] = table[row, OWN_LAST] * left
            seen, due = of_class[FADED + scale] * left / usual, sums[ALL, FADED + scale] * left
            table[row, OWN_LATELY + scale] = np.log((seen + _FEW) / (due + _FEW))


@kernel
def _everywhere(
    table: Floats, common: Floats, totals: Floats, times: Floats, moment: float, unit: float, timed: bool
) -> None:
    """Fill in what the whole graph's labels say of this moment."""
    day, week = cycle(moment, DAY, DAY_TERMS, timed), cycle(moment, WEEK, WEEK_TERMS, timed)
    for row in range(len(table)):
        label = int(table[row, CLASS])
        if label >= 0:
            table[row, ALL_HOUR] = np.log(in_season(totals, label, common[row], DAYS, day))
            table[row, ALL_WEEK] = np.log(in_season(totals, label, common[row], WEEKS, week))
            for scale in range(len(SCALES)):
                table[row, ALL_LATELY + scale] = np.log(lately(totals, times, label, common[row], moment, unit, scale))


@kernel
def _nearby(
    table: Floats,
    common: Floats,
    row_of: Ints,
    held: Ints,
    sums: Floats,
    times: Floats,
    others: Ints,
    shares: Floats,
    moment: float,
    unit: float,
    hour: Floats,
) -> None:
    """Fill in what the pasts of the nearest labelled vertices say, each by its share."""
    scales = len(SCALES)
    seen, due, fresh = np.zeros((len(table), scales)), np.zeros((len(table), scales)), np.full(scales, 0.1)
    counts, left = np.zeros((len(table), 2 + scales)), np.empty(scales)
    for k, other in enumerate(others):
        counts[:] = 0
        for slot in range(SLOTS):
            row = row_of[held[other, slot]] if held[other, slot] >= 0 else -1
            if row >= 0:
                counts[row, 0], counts[row, 1] = sums[other, slot, COUNT], along(sums[other, slot], HOURS, hour)
                for scale in range(scales):
                    counts[row, FADED + scale] = sums[other, slot, FADED + scale]
        for scale in range(scales):
            left[scale] = shares[k] * fade(moment - times[other], unit, scale)
            fresh[scale] += left[scale]
        count, at_hour = sums[other, ALL, COUNT] + BELIEF, along(sums[other, ALL], HOURS, hour)
        for row in range(len(table)):
            usual, last = (counts[row, 0] + BELIEF * common[row]) / count, 1.0 * (row == row_of[held[other, LAST]])
            surprise = last - (usual * count - last) / (count - 1)
            table[row, NEAR_USUAL] += shares[k] * (usual - common[row])
            table[row, NEAR_HOUR] += shares[k] * (counts[row, 1] - at_hour * usual) / (at_hour + BELIEF)
            for scale in range(scales):
                table[row, NEAR_FADED + scale] += left[scale] * last
                table[row, NEAR_SURPRISE + scale] += left[scale] * surprise
                seen[row, scale] += left[scale] * counts[row, FADED + scale]
                due[row, scale] += left[scale] * sums[other, ALL, FADED + scale] * usual
    for row in range(len(table)):
        for scale in range(scales):
            table[row, NEAR_FADED + scale] /= fresh[scale]
            table[row, NEAR_SURPRISE + scale] /= fresh[scale]
            table[row, NEAR_LATELY + scale] = np.log((seen[row, scale] + _FLOOR) / (due[row, scale] + _FLOOR))
