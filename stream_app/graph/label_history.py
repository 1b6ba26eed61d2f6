"""The past of labels that change, in a fixed number of sums for each vertex and each class.

These are facts: no release can work them out again, so they are stored and migrated whole.
"""

from math import nan
from typing import Any

import numpy as np

from stream_app.graph import history_sums
from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.history_sums import (
    ALL,
    ALL_CLASSES,
    BEGAN,
    COUNT,
    DAY_PHASES,
    EXPECTED,
    GAPS,
    IS_TIMED,
    LABELS,
    LAST,
    LONG_AGO,
    MEAN_GAP,
    SEEN,
    SLOTS,
    VERTEX_DAY_TERMS,
    WEEK_PHASES,
    WEEK_TERMS,
    HistorySums,
)
from stream_app.stored import array, require

_LONGEST_GAP = 20  # mean gaps that one gap can count for
_GAPS_AVERAGED = 10_000
_LATEST = 1e18


class LabelHistory:
    """The arrays of `HistorySums`, kept in step with a graph's vertices and classes."""

    def __init__(self, labels: Ints, classes: int) -> None:
        """Begin with the labels that a graph has, as if each came long ago."""
        self._vertex_classes: Ints = np.zeros((0, SLOTS + 2), np.int32)
        self._vertex_sums: Any = np.zeros((0, SLOTS + 1, DAY_PHASES + VERTEX_DAY_TERMS), np.float32)
        self._vertex_times: Floats = np.zeros(0)
        self._class_sums: Floats = np.zeros((1, 2, WEEK_PHASES + WEEK_TERMS))
        self._class_times: Floats = np.full(1, LONG_AGO)
        self._clock: Floats = np.zeros(5)
        self.grow(len(labels), classes)

        vertices = np.flatnonzero(labels >= 0)
        known = labels[vertices]
        counts = np.bincount(known, minlength=classes)
        self._vertex_classes[vertices, 0] = known
        self._vertex_classes[vertices, LAST] = known
        self._vertex_sums[vertices, 0, COUNT] = 1
        self._vertex_sums[vertices, 0, EXPECTED] = counts[known] / max(1, len(known))
        self._vertex_sums[vertices, ALL, COUNT] = 1
        self._vertex_sums[vertices, ALL, EXPECTED] = 1
        self._vertex_times[vertices] = LONG_AGO
        self._class_sums[1 : classes + 1, SEEN, COUNT] = counts
        self._class_sums[ALL_CLASSES, SEEN, COUNT] = len(known)

    @property
    def is_timed(self) -> bool:
        return bool(self._clock[IS_TIMED])

    def grow(self, vertices: int, classes: int) -> None:
        self._vertex_classes = grown(self._vertex_classes, vertices, -1)
        self._vertex_sums = grown(self._vertex_sums, vertices)
        self._vertex_times = grown(self._vertex_times, vertices)
        self._class_sums = grown(self._class_sums, classes + 1)
        self._class_times = grown(self._class_times, classes + 1, LONG_AGO)
        self._classes = classes

    def arrays(self) -> HistorySums:
        return HistorySums(
            self._vertex_classes,
            self._vertex_sums,
            self._vertex_times,
            self._class_sums[: self._classes + 1],
            self._class_times[: self._classes + 1],
            self._clock,
        )

    def class_counts(self) -> Ints:
        """How many labels of each class there have been."""
        return self._class_sums[1 : self._classes + 1, SEEN, COUNT].astype(np.int64)

    def start_clock(self, time: float) -> None:
        """Go by times from here on, not by the count of labels. Those so far were long ago."""
        self._clock[[IS_TIMED, GAPS, MEAN_GAP, BEGAN]] = 1, 0, 0, time
        self._vertex_times[:] = LONG_AGO
        self._class_times[:] = LONG_AGO

    def is_next_label(self, vertex: int, time: float | None) -> bool:
        """Whether a vertex has labels, and all of them are from before a time."""
        has_labels = self._vertex_sums.item(vertex, ALL, COUNT) > 0
        return has_labels and self._vertex_times.item(vertex) < self._instant(time).moment

    def add(self, vertex: int, label: int, time: float | None) -> None:
        now = self._instant(time)
        previous = self._vertex_times.item(vertex)
        if previous > LONG_AGO and self.is_next_label(vertex, time):
            self._count_gap(now.moment - previous)
        history_sums.add_label(self.arrays(), vertex, label, now)
        self._clock[LABELS] += 1

    def drop_vertex(self, vertex: int) -> None:
        self._vertex_classes[vertex] = -1
        self._vertex_sums[vertex] = 0
        self._vertex_times[vertex] = 0

    def drop_class(self, label: int) -> None:
        self._vertex_sums[:, :SLOTS][self._vertex_classes[:, :SLOTS] == label] = 0
        self._vertex_classes[self._vertex_classes == label] = -1
        counts = self._class_sums[:, SEEN, COUNT]
        counts[ALL_CLASSES] = max(0, counts[ALL_CLASSES] - counts[label + 1])
        self._class_sums[label + 1] = 0
        self._class_times[label + 1] = LONG_AGO

    def state(self, labels: Ints) -> dict[str, Any]:
        """The arrays, with rows for the labelled vertices alone."""
        vertices = np.flatnonzero(labels >= 0)
        return self.arrays()._asdict() | {
            "vertex_classes": self._vertex_classes[vertices],
            "vertex_sums": self._vertex_sums[vertices],
            "vertex_times": self._vertex_times[vertices],
        }

    def restore(self, state: dict[str, Any], labels: Ints) -> None:
        what = "the history of the labels"
        vertices = np.flatnonzero(labels >= 0)
        own = self.arrays()

        def checked(name: str, rows: int, least: float, most: float) -> Any:
            like = getattr(own, name)
            return array(state[name], like.dtype, (rows, *like.shape[1:]), what, least, most)

        count = len(vertices)
        own.vertex_classes[vertices] = checked("vertex_classes", count, -1, self._classes - 1)
        own.vertex_sums[vertices] = checked("vertex_sums", count, -1e6, 1e6)
        own.vertex_times[vertices] = checked("vertex_times", count, LONG_AGO, _LATEST)
        own.class_sums[:] = checked("class_sums", self._classes + 1, -1e18, 1e18)
        own.class_times[:] = checked("class_times", self._classes + 1, LONG_AGO, _LATEST)
        own.clock[:] = checked("clock", len(own.clock), LONG_AGO, _LATEST)
        require(np.all(own.vertex_sums[vertices, :, :DAY_PHASES] >= 0), what)
        require(np.all(own.class_sums[:, :, :DAY_PHASES] >= 0), what)
        require(np.all(own.clock[:BEGAN] >= 0), what)
        require(np.all(self.class_counts()[labels[vertices]] > 0), what)

    def _instant(self, time: float | None) -> history_sums.Instant:
        return history_sums.instant_at(self._clock, nan if time is None else float(time))

    def _count_gap(self, gap: float) -> None:
        """Move the unit of time towards the gap between two labels of one vertex."""
        clock = self._clock
        if clock[GAPS]:
            gap = min(gap, _LONGEST_GAP * clock[MEAN_GAP])
        clock[GAPS] = min(clock[GAPS] + 1, _GAPS_AVERAGED)
        clock[MEAN_GAP] += (max(gap, 1e-9) - clock[MEAN_GAP]) / clock[GAPS]
