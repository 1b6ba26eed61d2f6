"""A graph's clock, which only its events move, and which one wrong date does not."""

from math import isnan
from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats

WITNESSES = 3  # records in a row that must be far ahead before the clock leaps
# Records after the first time, or after a leap, during which the clock can be put back.
PROBATION = 100
OBJECTIONS = 20  # records in a row that must be far behind for that

_SHORTEST_LEAP = 60.0  # seconds
_LONGEST_STEP = 7 * 86_400.0
_STRETCH = 512  # records that are taken together if none of them is far ahead


class Stamp(NamedTuple):
    """An event's time in seconds, its type, and whether it says that it is of the same record as
    the event before.
    """

    time: float
    event_type: str = ""
    same_record: bool = False


class Clock(NamedTuple):
    """`now` is the latest time believed. A late event leaves it where it is.

    A time far ahead of the clock would expire edges, and that cannot be undone. So it is only
    `unconfirmed` until the next records are far ahead too:

    >>> clock = Clock().after(Stamp(100)).after(Stamp(101)).after(Stamp(4e9))
    >>> clock.now, clock.after(Stamp(102)).unconfirmed
    (101, ())
    >>> clock.after(Stamp(4e9 + 1)).after(Stamp(4e9 + 2)).now
    4000000002.0
    """

    now: float | None = None
    # Records that have agreed with the clock since it was set or leapt, up to PROBATION.
    support: int = 0
    unconfirmed: tuple[float, ...] = ()
    far_behind: int = 0  # the latest records, if they were all far behind
    steps: tuple[float, ...] = ()  # the last two distances by which it moved on
    record_start: Stamp | None = None  # of the first event of the latest record

    @property
    def is_settled(self) -> bool:
        return self.support >= WITNESSES

    def after(self, stamp: Stamp, lifetime: float | None = None) -> "Clock":
        """The clock once an event has been accepted."""
        if not self._opens_record(stamp):
            return self
        if self.now is not None and self.support == PROBATION:
            step = stamp.time - self.now
            if 0 < step <= _SHORTEST_LEAP:  # as nearly every record of a busy stream is
                return Clock(stamp.time, PROBATION, (), 0, (*self.steps[-1:], step), stamp)
        return self._replace(record_start=stamp)._after_record(stamp.time, lifetime)

    def after_all(self, times: Floats, event_type: str) -> tuple["Clock", Floats]:
        """The clock after a record at each of some times, where edges do not age.

        Also return when each record is taken to have happened, given those after it. NaN is no
        time, and such a record happens at the clock's.
        """
        clock = self
        shown = np.empty(len(times))  # by the clock after each record
        is_believed = np.ones(len(times), np.bool_)
        for start in range(0, len(times), _STRETCH):
            stretch = times[start : start + _STRETCH]
            if clock.support == PROBATION and not clock.unconfirmed:
                latest = np.fmax.accumulate(np.append(clock.now or 0.0, stretch))
                steps = np.diff(latest)
                if steps.max() <= _LONGEST_STEP and not np.isnan(stretch[-1]):
                    shown[start : start + _STRETCH] = latest[1:]
                    clock = clock._replace(
                        now=latest.item(-1),
                        steps=(*clock.steps, *steps[steps > 0].tolist())[-2:],
                        record_start=Stamp(stretch.item(-1), event_type),
                    )
                    continue
            for place, time in enumerate(stretch.tolist(), start):
                if not isnan(time):
                    clock = clock.after(Stamp(time, event_type))
                shown[place] = np.nan if clock.now is None else clock.now
                is_believed[place] = not clock.unconfirmed

        # No record happened after a time that the clock showed later, with nothing in doubt.
        ceilings = np.where(is_believed & ~np.isnan(shown), shown, np.inf)
        ceilings = np.minimum.accumulate(ceilings[::-1])[::-1]
        return clock, np.minimum(np.where(np.isnan(times), shown, times), ceilings)

    def is_unconfirmed(self, time: float) -> bool:
        """Whether a time that the clock has seen is not believed."""
        return self.now is None or time > self.now

    def _opens_record(self, stamp: Stamp) -> bool:
        """Events that share a time are one record, until its first event's type comes again."""
        if self.record_start is None or stamp.time != self.record_start.time:
            return True
        return stamp.event_type == self.record_start.event_type and not stamp.same_record

    def _after_record(self, time: float, lifetime: float | None) -> "Clock":
        """The clock after one more record."""
        if self.now is None:
            return Clock(time, 1, record_start=self.record_start)
        tolerance = self._tolerance(lifetime)
        if time > self.now + tolerance:
            return self._far_ahead(self.now, time, lifetime)
        if time < self.now - tolerance:
            return self._far_behind(time)
        support = min(self.support + 1, PROBATION)
        if time < self.now:
            return self._replace(support=support, far_behind=0)
        steps = self.steps if time == self.now else (*self.steps[-1:], time - self.now)
        return Clock(time, support, steps=steps, record_start=self.record_start)

    def _tolerance(self, lifetime: float | None) -> float:
        """How far from the clock a time may be and still be usual.

        A slow stream's own pace is usual.
        """
        usual = _LONGEST_STEP if lifetime is None else min(lifetime / 4, _LONGEST_STEP)
        return max(usual, _SHORTEST_LEAP, 2 * min(self.steps, default=0))

    def _far_ahead(self, now: float, time: float, lifetime: float | None) -> "Clock":
        unconfirmed = (*self.unconfirmed, time)
        if len(unconfirmed) < min(WITNESSES, self.support + 1):
            return self._replace(unconfirmed=unconfirmed, far_behind=0)
        earliest, *later = sorted(unconfirmed)
        clock = Clock(
            earliest,
            WITNESSES - 1,
            steps=(*self.steps[-1:], earliest - now),
            record_start=self.record_start,
        )
        for each in later:
            clock = clock._after_record(each, lifetime)
        return clock

    def _far_behind(self, time: float) -> "Clock":
        """Either the record is late, or the few records that set the clock were wrong."""
        if self.support == PROBATION:
            return self
        if self.support == 1 or self.far_behind + 1 == OBJECTIONS:
            return Clock(time, self.far_behind + 1, record_start=self.record_start)
        return self._replace(far_behind=self.far_behind + 1)
