"""The sums that stand for the past of labels that change: their layout, reading and updating.

Time is counted in units of the mean gap between two labels of one vertex, so no time scale needs
setting. A sum that fades is stored as it stood at its latest label.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.cycles import DAY, WEEK, count_near, phase_of

SCALES = (0.1, 1.0, 10.0)  # units of time over which a label fades to 1/e
LONG_AGO = -1e18  # the time of a label whose time is unknown
PRIOR_LABELS = 2.0  # labels' worth of belief that a vertex is like the whole graph
KEPT_PER_LABEL = 1 - 2.0**-12  # of a vertex's sums

# The terms of a phase: in the day at one vertex, and in the day and the week over the graph.
VERTEX_DAY_TERMS = 13
DAY_TERMS = 25
WEEK_TERMS = 57

# A vertex has a row of sums for each of a few classes, and then one for ALL its labels.
SLOTS = 4
ALL = SLOTS
# `vertex_classes` names the class in each slot, and then the vertex's two latest labels.
LAST = SLOTS
BEFORE_LAST = SLOTS + 1

# The columns of a row of sums. EXPECTED is the count of a vertex that is like the whole graph.
COUNT = 0
EXPECTED = 1
FADED = 2  # one for each scale
DAY_PHASES = FADED + len(SCALES)
WEEK_PHASES = DAY_PHASES + DAY_TERMS  # only a class's rows have these

# A class has a row for the labels SEEN, and one for those PREDICTED by each vertex's own counts.
SEEN, PREDICTED = range(2)
# Class c is at c + 1. The first entry counts all labels, and the prediction that classes share.
ALL_CLASSES = 0

# The entries of the clock: 1 once a label has had a time; the number of labels; the number of gaps
# and their mean; and the first time.
IS_TIMED, LABELS, GAPS, MEAN_GAP, BEGAN = range(5)


class HistorySums(NamedTuple):
    """The sums of each vertex and of each class, with the time of the latest label in each."""

    vertex_classes: Ints
    vertex_sums: Floats
    vertex_times: Floats
    class_sums: Floats
    class_times: Floats
    clock: Floats


class Instant(NamedTuple):
    """A moment, and the unit of time. Until a label has a time, the moment is a count of labels."""

    moment: float
    unit: float
    is_time: bool


@tight
def instant_at(clock: Floats, time: float) -> Instant:
    """The instant of one of the graph's times, or of NaN for none."""
    is_time = clock[IS_TIMED] > 0
    moment = time if is_time and not np.isnan(time) else clock[LABELS]
    unit = clock[MEAN_GAP] or abs(moment - clock[BEGAN]) or 1.0
    return Instant(moment, unit, is_time)


@tight
def fading(age: float, unit: float, scale: int) -> float:
    """What is left of a label so far away in time, before or after, at one of the scales."""
    units = abs(age) / unit / SCALES[scale]
    return np.exp(-units) if units < 30 else 0.0


@tight
def frequency(history: HistorySums, label: int) -> float:
    """A class's share of all labels so far, with one label added to each class."""
    sums = history.class_sums
    classes = len(sums) - 1
    return (sums[label + 1, SEEN, COUNT] + 1) / (sums[ALL_CLASSES, SEEN, COUNT] + classes)


@tight
def recent_lift(history: HistorySums, label: int, now: Instant, scale: int) -> float:
    """A class's recent labels anywhere, as a multiple of what their vertices usually give."""
    own_left = fading(now.moment - history.class_times[label + 1], now.unit, scale)
    shared_left = fading(now.moment - history.class_times[ALL_CLASSES], now.unit, scale)
    sums = history.class_sums
    seen = sums[label + 1, SEEN, FADED + scale] * own_left
    predicted = sums[label + 1, PREDICTED, FADED + scale] * own_left
    shared = sums[ALL_CLASSES, PREDICTED, FADED + scale] * shared_left
    return (seen + 1) / (predicted + shared * frequency(history, label) + 1)


@tight
def seasonal_lift(history: HistorySums, label: int, first: int, phase: Floats) -> float:
    """The same multiple, of the labels near a phase. `first` is DAY_PHASES or WEEK_PHASES."""
    sums = history.class_sums
    seen = count_near(sums[label + 1, SEEN], first, phase)
    predicted = count_near(sums[label + 1, PREDICTED], first, phase)
    shared = count_near(sums[ALL_CLASSES, PREDICTED], first, phase)
    return (seen + PRIOR_LABELS) / (predicted + shared * frequency(history, label) + PRIOR_LABELS)


@tight
def slot_of(history: HistorySums, vertex: int, label: int) -> int:
    """A vertex's row of sums for a class, or -1."""
    for slot in range(SLOTS):
        if label >= 0 and history.vertex_classes[vertex, slot] == label:
            return slot
    return -1


@tight
def expected_count(history: HistorySums, vertex: int, label: int, share: float) -> float:
    """How many of a vertex's labels would be of a class, were it like the graph at the same times.

    A class without a slot takes what the slots leave, by its `share` of all labels.
    """
    sums = history.vertex_sums[vertex]
    slot = slot_of(history, vertex, label)
    if slot >= 0:
        return sums[slot, EXPECTED]
    count_left = np.float64(sums[ALL, EXPECTED])
    share_left = 1.0
    for slot in range(SLOTS):
        other = history.vertex_classes[vertex, slot]
        if other >= 0:
            count_left -= sums[slot, EXPECTED]
            share_left -= frequency(history, other)
    return max(count_left, 0.0) * share / max(share_left, share)


@kernel
def add_label(history: HistorySums, vertex: int, label: int, now: Instant) -> None:
    """Count one label at its vertex and for its class. A late one counts as if it came in turn."""
    day = phase_of(now.moment, DAY, DAY_TERMS, now.is_time)
    week = phase_of(now.moment, WEEK, WEEK_TERMS, now.is_time)
    own_slot = _take_slot(history, vertex, label)
    expected = _expected_shares(history, vertex, now, day)

    sums = history.vertex_sums[vertex]
    smoothed_count = np.float64(sums[ALL, COUNT]) + PRIOR_LABELS
    for slot in range(SLOTS):
        other = history.vertex_classes[vertex, slot]
        if other >= 0:
            seen = 1.0 if slot == own_slot else 0.0
            predicted = sums[slot, COUNT] / smoothed_count
            _add_to_class(history, other + 1, seen, predicted, now, day, week)
    _add_to_class(history, ALL_CLASSES, 1.0, PRIOR_LABELS / smoothed_count, now, day, week)
    _add_to_vertex(history, vertex, label, own_slot, expected, now)


@tight
def _take_slot(history: HistorySums, vertex: int, label: int) -> int:
    """A vertex's slot for a class. A new class takes the rarest's, but never the last label's."""
    found = slot_of(history, vertex, label)
    if found >= 0:
        return found
    classes = history.vertex_classes[vertex]
    sums = history.vertex_sums[vertex]
    rarest = -1
    for slot in range(SLOTS):
        may_go = classes[slot] < 0 or classes[slot] != classes[LAST]
        if may_go and (rarest < 0 or sums[slot, COUNT] < sums[rarest, COUNT]):
            rarest = slot
    rarest = max(rarest, 0)
    expected = expected_count(history, vertex, label, frequency(history, label))
    classes[rarest] = label
    for column in range(sums.shape[1]):
        sums[rarest, column] = 0
    sums[rarest, EXPECTED] = expected
    return rarest


@kernel
def _expected_shares(history: HistorySums, vertex: int, now: Instant, day: Floats) -> Floats:
    """The probability of each slot's class at this moment, going by the whole graph alone."""
    shares = np.zeros(SLOTS + 1)
    without_slot = 1.0
    for slot in range(SLOTS):
        label = history.vertex_classes[vertex, slot]
        if label >= 0:
            lift = recent_lift(history, label, now, 0)
            lift *= seasonal_lift(history, label, DAY_PHASES, day)
            shares[slot] = frequency(history, label) * np.sqrt(lift)
            shares[ALL] += shares[slot]
            without_slot -= frequency(history, label)
    shares[ALL] += max(without_slot, 0.0)
    for slot in range(SLOTS + 1):
        shares[slot] /= shares[ALL]
    return shares


@tight
def _add_to_class(
    history: HistorySums,
    entry: int,
    seen: float,
    predicted: float,
    now: Instant,
    day: Floats,
    week: Floats,
) -> None:
    previous = history.class_times[entry]
    latest = max(now.moment, previous)
    history.class_times[entry] = latest
    for row in (SEEN, PREDICTED):
        amount = seen if row == SEEN else predicted
        sums = history.class_sums[entry, row]
        sums[COUNT] += amount
        for scale in range(len(SCALES)):
            sums[FADED + scale] *= fading(latest - previous, now.unit, scale)
            sums[FADED + scale] += amount * fading(latest - now.moment, now.unit, scale)
        for term in range(DAY_TERMS):
            sums[DAY_PHASES + term] += amount * day[term]
        for term in range(WEEK_TERMS):
            sums[WEEK_PHASES + term] += amount * week[term]


@kernel
def _add_to_vertex(
    history: HistorySums, vertex: int, label: int, own_slot: int, expected: Floats, now: Instant
) -> None:
    classes = history.vertex_classes[vertex]
    sums = history.vertex_sums[vertex]
    age = now.moment - history.vertex_times[vertex]
    is_latest = age >= 0 or sums[ALL, COUNT] == 0
    if is_latest:
        classes[BEFORE_LAST] = classes[LAST]
        classes[LAST] = label
        history.vertex_times[vertex] = now.moment

    for row in range(SLOTS + 1):
        for column in range(sums.shape[1]):
            sums[row, column] *= np.float32(KEPT_PER_LABEL)
        sums[row, EXPECTED] += expected[row]
    for scale in range(len(SCALES)):
        left = fading(age, now.unit, scale)
        if is_latest:
            for row in range(SLOTS + 1):
                sums[row, FADED + scale] *= np.float32(left)
        for row in (own_slot, ALL):
            sums[row, FADED + scale] += 1.0 if is_latest else left

    day = phase_of(now.moment, DAY, VERTEX_DAY_TERMS, now.is_time)
    for row in (own_slot, ALL):
        sums[row, COUNT] += 1
        for term in range(VERTEX_DAY_TERMS):
            sums[row, DAY_PHASES + term] += day[term]
