"""The values inside events: text, times and durations."""

import re
from datetime import UTC, datetime
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from stream_app.errors import EventError, brief

MAX_TEXT = 4096

if TYPE_CHECKING:
    Text = str
else:
    # What the wire accepts. By the time an event exists, every such field holds a str.
    Text = str | int | bool

Count = Annotated[int, Meta(ge=0, le=2**62)]
Time = Annotated[Any, Meta(description="Seconds since 1970, or ISO 8601. Read only where a setting needs it.")]

_LAST_SECOND = 1e11  # in the year 5138; as milliseconds, in 1973
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def as_text(value: str | int | bool, what: str) -> str:
    """Return an id or a label as text: an integer or a boolean stands for its JSON spelling."""
    if not isinstance(value, str):
        value = str(value).lower()
    if len(value) > MAX_TEXT:
        raise EventError(f"{what} {brief(value)} has {len(value):,} characters; the limit is {MAX_TEXT:,}")
    return value


def kept_time(value: object) -> float | str:
    """What is carried of a `time`, which may be anything at all until a setting needs it: a number or a short text."""
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300:
        return value if abs(value) < 2**63 else float(value)
    return (value if isinstance(value, str) else repr(value))[:64]


def seconds(time: float | str) -> float:
    """An event's time as seconds since 1970, or an `EventError`.

    A date without a zone is in UTC. A number too large for seconds is milliseconds, or micro- or nanoseconds.

    >>> seconds("2026-03-01T08:05:00Z"), seconds("2026-03-01 08:05"), seconds(1772352300000)
    (1772352300.0, 1772352300.0, 1772352300.0)
    """
    try:
        if isinstance(time, str) and not re.fullmatch(_NUMBER, time):
            moment = datetime.fromisoformat(time)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        for scale in (1, 1e3, 1e6, 1e9):
            if abs(value := float(time) / scale) < _LAST_SECOND:
                return value
    except (ValueError, OverflowError):
        pass
    raise EventError(f"time {brief(str(time))} is neither seconds since 1970 nor ISO 8601, as in 2026-03-01T08:05:00Z")


def duration(value: float | str, what: str, zero: bool = False) -> float:
    """Seconds, from a number or from text with a unit. Raises `EventError` unless it is above zero, or `zero`.

    >>> duration("15m", "edge_lifetime"), duration(90, "edge_lifetime")
    (900.0, 90.0)
    """
    match = re.fullmatch(rf"({_NUMBER}) ?([smhdw]?)", str(value).strip())
    length = float(match[1]) * _UNITS[match[2]] if match else -1
    if not (0 < length < inf or (zero and length == 0)):
        raise EventError(f"{what} {brief(str(value))} is not a length of time, such as 90s, 15m, 12h or 30d")
    return length
