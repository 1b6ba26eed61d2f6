"""A graph's clock, which only its events move."""

from typing import NamedTuple

_LEAP = 180 * 86_400  # seconds
_LEAP_LIFETIMES = 12
_WITNESSES = 5  # one more than the events that a single record of a source can give


class Clock(NamedTuple):
    """`now` is the latest time accepted. A late event leaves it where it is.

    One wrong date must not age the whole graph. So a leap ahead is `doubted` until the next time is as far out, and
    the very first time gives way to one far before it. Events with equal times are one witness, unless there are many.

    >>> clock = Clock().after(100, None).after(101, None)
    >>> clock.after(4e9, None).now, clock.after(4e9, None).after(4e9 + 1, None).now
    (101, 4000000001.0)
    """

    now: float | None = None
    witnesses: int = 0
    doubted: tuple[float, ...] = ()

    def after(self, time: float, lifetime: float | None) -> "Clock":
        """The clock once an event with this time has been accepted."""
        now, leap = self.now, max(_LEAP, _LEAP_LIFETIMES * (lifetime or 0))
        if now is None or (self.witnesses < _WITNESSES and time < now - leap):
            return Clock(time, 1)
        if time <= now + leap:
            return Clock(max(now, time), min(self.witnesses + 1, _WITNESSES) if time == now else _WITNESSES)
        doubted = (*self.doubted, time)
        if time == doubted[0] and len(doubted) < _WITNESSES:
            return Clock(now, self.witnesses, doubted)
        return Clock(min(doubted), _WITNESSES).after(time, lifetime)
