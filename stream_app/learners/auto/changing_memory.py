"""What is remembered of labels that change: a fixed number of sums for each vertex and for each class.

Time is counted in units of the mean gap between two labels of one vertex, so no time scale needs setting. A sum that
fades is stored as it stood at its latest label. A cycle, such as the day, is stored as the first terms of its Fourier
series, scaled so that the dot product of two moments is Fejér's kernel: large at the same hour, and never negative.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel, tight
from stream_app.stored import array, number

SCALES = (0.1, 1.0, 10.0)  # units over which a label fades to 1/e
LONG_AGO = -1e18  # the time of a label whose time is unknown
DAY, WEEK = 86_400.0, 604_800.0
OWN_TERMS, DAY_TERMS, WEEK_TERMS = 13, 25, 57  # of the day at a vertex; of the day and the week over the graph

# A vertex has a row of sums for each of a few classes, and one for all its labels. `held` names those classes.
SLOTS = ALL = 4
LAST, BEFORE_LAST = SLOTS, SLOTS + 1  # further columns of `held`
COUNT, EXPECTED, FADED, HOURS = 0, 1, 2, 5
# A class has a row of sums for the labels seen, and one for those that the vertices' own counts led us to expect.
# Row 0 of `totals` is the further expectation that the classes share by their frequency; class c has row c + 1.
SEEN, DUE = 0, 1
DAYS, WEEKS = HOURS, HOURS + DAY_TERMS

BELIEF = 2.0  # labels' worth of belief that a vertex is like the whole graph
KEPT = 1 - 2.0**-12  # of a vertex's sums at each of its labels
_LONGEST_GAP, _GAPS = 20, 10_000  # units that one gap can count for; gaps over which the unit is averaged
_LATEST = 1e18


class Memory:
    """The sums, and the clock that they go by: the graph's, or the count of labels while no label has had a time."""

    BYTES_A_VERTEX = 4 * (SLOTS + 1) * (HOURS + OWN_TERMS) + 4 * (SLOTS + 2) + 8
    BYTES_A_CLASS = 16 * (WEEKS + WEEK_TERMS) + 8

    def __init__(self) -> None:
        self.held: Ints = np.zeros((0, SLOTS + 2), np.int32)
        self.sums: Any = np.zeros((0, SLOTS + 1, HOURS + OWN_TERMS), np.float32)
        self.times: Floats = np.zeros(0)
        self.totals: Floats = np.zeros((1, 2, WEEKS + WEEK_TERMS))
        self.class_times: Floats = np.full(1, LONG_AGO)
        self.timed = False
        self._labels, self._gaps, self._gap, self._began = 0, 0, 0.0, 0.0

    @property
    def arrays(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        return self.held, self.sums, self.times, self.totals, self.class_times

    def grow(self, vertices: int, classes: int) -> None:
        if len(self.held) < vertices:
            self.held = grown(self.held, vertices, -1)
            self.sums, self.times = grown(self.sums, len(self.held)), grown(self.times, len(self.held))
        if len(self.totals) <= classes:
            self.totals = grown(self.totals, classes + 1)
            self.class_times = grown(self.class_times, len(self.totals), LONG_AGO)

    def clock(self, time: float | None) -> tuple[float, float]:
        """The moment to use for one of the graph's times, and the unit: until there is a gap, the time gone by."""
        moment = time if self.timed and time is not None else float(self._labels)
        return moment, self._gap or abs(moment - self._began) or 1.0

    def start_clock(self, time: float) -> None:
        """Go by the graph's times from here on. The labels so far were long ago."""
        self.timed, self._gaps, self._gap, self._began = True, 0, 0.0, time
        self.times[:] = self.class_times[:] = LONG_AGO

    def take_in(self, vertices: Ints, labels: Ints) -> None:
        """Remember one label of unknown time for each of some vertices that have none yet."""
        counts = np.bincount(labels, minlength=len(self.totals) - 1)
        self.held[vertices, 0] = self.held[vertices, LAST] = labels
        self.sums[vertices, 0, COUNT] = self.sums[vertices, ALL, COUNT] = self.sums[vertices, ALL, EXPECTED] = 1
        self.sums[vertices, 0, EXPECTED] = counts[labels] / max(1, len(labels))
        self.times[vertices] = LONG_AGO
        self.totals[1:, SEEN, COUNT] += counts
        self.totals[0, SEEN, COUNT] += len(labels)

    def add(self, vertex: int, label: int, time: float | None, classes: int) -> None:
        moment, unit = self.clock(time)
        if self.follows(vertex, moment) and (latest := self.times.item(vertex)) > LONG_AGO:
            gap = min(moment - latest, _LONGEST_GAP * self._gap) if self._gaps else moment - latest
            self._gaps = min(self._gaps + 1, _GAPS)
            self._gap += (max(gap, 1e-9) - self._gap) / self._gaps
        _add(*self.arrays, classes, vertex, label, moment, unit, self.timed)
        self._labels += 1

    def knows(self, vertex: int) -> bool:
        return bool(self.sums.item(vertex, ALL, COUNT))

    def has_had(self, label: int) -> bool:
        return bool(self.totals.item(label + 1, SEEN, COUNT))

    def follows(self, vertex: int, moment: float) -> bool:
        """Whether a vertex has labels, and all are from before a moment."""
        return self.knows(vertex) and self.times.item(vertex) < moment

    def drop_vertex(self, vertex: int) -> None:
        self.held[vertex], self.sums[vertex], self.times[vertex] = -1, 0, 0

    def drop_class(self, label: int) -> None:
        self.sums[:, :SLOTS][self.held[:, :SLOTS] == label] = 0
        self.held[self.held == label] = -1
        self.totals[0, SEEN, COUNT] = max(0, self.totals[0, SEEN, COUNT] - self.totals[label + 1, SEEN, COUNT])
        self.totals[label + 1], self.class_times[label + 1] = 0, LONG_AGO

    def state(self, labels: Ints, classes: int) -> dict[str, Any]:
        vertices = np.flatnonzero(labels >= 0)
        return {
            "held": self.held[vertices],
            "sums": self.sums[vertices],
            "times": self.times[vertices],
            "totals": self.totals[: classes + 1],
            "class_times": self.class_times[: classes + 1],
            "timed": self.timed,
            "labels": self._labels,
            "gaps": self._gaps,
            "gap": self._gap,
            "began": self._began,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], labels: Ints, classes: int) -> "Memory":
        self, what = cls(), "what auto remembers of changing labels"
        self.grow(len(labels), classes)
        vertices = np.flatnonzero(labels >= 0)
        count, rows = len(vertices), classes + 1
        self.held[vertices] = array(state["held"], np.int32, (count, SLOTS + 2), what, -1, classes - 1)
        self.sums[vertices] = array(state["sums"], np.float32, (count, *self.sums.shape[1:]), what, -1e6, 1e6)
        self.times[vertices] = array(state["times"], np.float64, (count,), what, LONG_AGO, _LATEST)
        self.totals[:rows] = array(state["totals"], np.float64, (rows, *self.totals.shape[1:]), what, -1e20, 1e20)
        self.class_times[:rows] = array(state["class_times"], np.float64, (rows,), what, LONG_AGO, _LATEST)
        array(self.sums[vertices, :, :HOURS], np.float32, (None, None, None), what, 0)
        array(self.totals[:, :, :HOURS], np.float64, (None, None, None), what, 0)
        self.timed, self._labels = state["timed"] is True, number(state["labels"], int, what)
        self._gaps, self._gap = number(state["gaps"], int, what, most=_GAPS), number(state["gap"], float, what)
        self._began = number(state["began"], float, what, LONG_AGO, _LATEST)
        return self


@tight
def fade(age: float, unit: float, scale: int) -> float:
    """What is left of a label so far away in time, before or after, at one of the scales."""
    units = abs(age) / unit / SCALES[scale]
    return np.exp(-units) if units < 30 else 0.0


@kernel
def cycle(moment: float, period: float, terms: int, timed: bool) -> Floats:
    """A moment's place in a cycle; all zeros if it is only a count."""
    place, angle = np.zeros(terms), 2 * np.pi * (moment % period) / period
    if timed:
        place[0], turn, step = 1, 1 + 0j, complex(np.cos(angle), np.sin(angle))
        for k in range(1, terms // 2 + 1):
            turn *= step
            size = np.sqrt(2 - 2 * k / (terms // 2 + 1))
            place[2 * k - 1], place[2 * k] = size * turn.real, size * turn.imag
    return place


@tight
def along(sums: Floats, first: int, place: Floats) -> float:
    """How many of the labels in a row of sums came near one place in a cycle."""
    total = 0.0
    for k in range(len(place)):
        total += sums[first + k] * place[k]
    return max(total, 0.0)


@tight
def frequency(totals: Floats, classes: int, label: int) -> float:
    """A class's share of all labels so far."""
    return (totals[label + 1, SEEN, COUNT] + 1) / (totals[0, SEEN, COUNT] + classes)


@tight
def lately(totals: Floats, times: Floats, label: int, common: float, moment: float, unit: float, scale: int) -> float:
    """A class's recent labels over the whole graph, as a multiple of what the labelled vertices usually give."""
    left, shared = fade(moment - times[label + 1], unit, scale), fade(moment - times[0], unit, scale)
    due = totals[label + 1, DUE, FADED + scale] * left + totals[0, DUE, FADED + scale] * shared * common
    return (totals[label + 1, SEEN, FADED + scale] * left + 1) / (due + 1)


@tight
def in_season(totals: Floats, label: int, common: float, first: int, place: Floats) -> float:
    """The same multiple, of the labels near one place in the day or the week."""
    due = along(totals[label + 1, DUE], first, place) + along(totals[0, DUE], first, place) * common
    return (along(totals[label + 1, SEEN], first, place) + BELIEF) / (due + BELIEF)


@tight
def expected(held: Ints, sums: Floats, totals: Floats, classes: int, label: int, common: float) -> float:
    """How many of one vertex's labels would have been of a class, were it like the whole graph at the same times."""
    rest, rest_common = np.float64(sums[ALL, EXPECTED]), 1.0
    for slot in range(SLOTS):
        if held[slot] >= 0:
            if held[slot] == label:
                return sums[slot, EXPECTED]
            rest -= sums[slot, EXPECTED]
            rest_common -= frequency(totals, classes, held[slot])
    return max(rest, 0.0) * common / max(rest_common, common)


@kernel
def _add(
    held: Ints,
    sums: Floats,
    times: Floats,
    totals: Floats,
    class_times: Floats,
    classes: int,
    vertex: int,
    label: int,
    moment: float,
    unit: float,
    timed: bool,
) -> None:
    """Count one label at its vertex and for its class. One that comes late counts as if it had come in its turn."""
    held, sums = held[vertex], sums[vertex]
    seasons = np.concatenate((cycle(moment, DAY, DAY_TERMS, timed), cycle(moment, WEEK, WEEK_TERMS, timed)))
    slot, count = _slot_for(held, sums, totals, classes, label), np.float64(sums[ALL, COUNT])
    shares, rest = np.zeros(SLOTS + 1), 1.0
    for k in range(SLOTS):
        if held[k] >= 0:
            common = frequency(totals, classes, held[k])
            pace = lately(totals, class_times, np.int64(held[k]), common, moment, unit, 0)  # type: ignore[arg-type]
            pace *= in_season(totals, np.int64(held[k]), common, DAYS, seasons[:DAY_TERMS])  # type: ignore[arg-type]
            shares[k], rest = common * np.sqrt(pace), rest - common
    shares[ALL] = shares.sum() + max(rest, 0.0)

    for k in range(SLOTS):
        if held[k] >= 0:
            due = sums[k, COUNT] / (count + BELIEF)
            _count(totals, class_times, held[k] + 1, 1.0 * (k == slot), due, moment, unit, seasons)
    _count(totals, class_times, 0, 1.0, BELIEF / (count + BELIEF), moment, unit, seasons)

    sums *= np.float32(KEPT)
    if count == 0 or moment >= times[vertex]:
        for scale in range(len(SCALES)):
            sums[:, FADED + scale] *= np.float32(fade(moment - times[vertex], unit, scale))
        held[BEFORE_LAST], held[LAST], times[vertex] = held[LAST], label, moment
    hour = cycle(moment, DAY, OWN_TERMS, timed)
    for k in range(SLOTS + 1):
        sums[k, EXPECTED] += shares[k] / shares[ALL]
        if k in (slot, ALL):
            sums[k, COUNT] += 1
            for scale in range(len(SCALES)):
                sums[k, FADED + scale] += fade(moment - times[vertex], unit, scale)
            for term in range(OWN_TERMS):
                sums[k, HOURS + term] += hour[term]


@tight
def _slot_for(held: Ints, sums: Floats, totals: Floats, classes: int, label: int) -> int:
    """A vertex's row for a class. A class without one takes that of the rarest, but never that of the last label."""
    rarest = -1
    for slot in range(SLOTS):
        if held[slot] == label:
            return slot
        if (held[slot] < 0 or held[slot] != held[LAST]) and (rarest < 0 or sums[slot, COUNT] < sums[rarest, COUNT]):
            rarest = slot
    rarest, due = max(rarest, 0), expected(held, sums, totals, classes, label, frequency(totals, classes, label))
    held[rarest], sums[rarest] = label, 0
    sums[rarest, EXPECTED] = due
    return rarest


@tight
def _count(
    totals: Floats, times: Floats, row: int, seen: float, due: float, moment: float, unit: float, seasons: Floats
) -> None:
    """Add to one row's labels seen and due."""
    latest = max(moment, times[row])
    for side, amount in ((SEEN, seen), (DUE, due)):
        sums = totals[row, side]
        sums[COUNT] += amount
        for scale in range(len(SCALES)):
            sums[FADED + scale] *= fade(latest - times[row], unit, scale)
            sums[FADED + scale] += amount * fade(latest - moment, unit, scale)
        for term in range(len(seasons)):
            sums[DAYS + term] += amount * seasons[term]
    times[row] = latest
