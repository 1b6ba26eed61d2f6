"""The values inside events: text, times and durations."""

import re
from math import inf
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from stream_app.errors import EventError, brief
from stream_app.events.times import LONGEST_TIME, NUMBER, not_a_time

MAX_TEXT = 4096
MAX_NAME = 256  # of a feature, a relation or a kind

if TYPE_CHECKING:
    Text = str
else:
    # What the wire accepts. By the time an event exists, every such field holds a str.
    Text = str | int | bool

Count = Annotated[int, Meta(ge=0, le=2**62)]
Time = Annotated[int | float | str, Meta(description="Seconds since 1970, or ISO 8601.")] | None

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def as_text(value: str | int | bool, what: str) -> str:
    """Return an id or a label as text: an integer or a boolean stands for its JSON spelling."""
    if not isinstance(value, str):
        value = str(value).lower()
    if len(value) > MAX_TEXT:
        raise EventError(
            f"{what} {brief(value)} has {len(value):,} characters; the limit is {MAX_TEXT:,}"
        )
    return value


def as_name(value: str | int | bool, what: str) -> str:
    """Return the name of a relation, a kind or an edge feature as text."""
    name = as_text(value, what)
    if not name:
        raise EventError(f"{what} is empty; give it a name, or leave it out")
    if len(name) > MAX_NAME:
        raise EventError(f"{what} {brief(name)} is over {MAX_NAME} characters long")
    return name


def as_kind(value: str | int | bool, what: str = "kind") -> str:
    """Return a kind of vertex as text. It has no colon, so that `KIND:ID` reads only one way."""
    kind = as_name(value, what)
    if ":" in kind:
        raise EventError(f"{what} {brief(kind)} has a colon, which parts a kind from an id")
    return kind


def vertex_id(kind: str | None, name: str) -> str:
    """The id of a vertex that may have a kind.

    >>> vertex_id("device", "7f3"), vertex_id(None, "ann")
    ('device:7f3', 'ann')
    """
    return name if kind is None else f"{kind}:{name}"


def check_time(time: float | str) -> None:
    """Refuse a time that is too large to store. Whether it can be read is for `seconds` to say."""
    if len(time) > LONGEST_TIME if isinstance(time, str) else not abs(time) < 2**63:
        raise not_a_time(time)


def duration(value: float | str, what: str, zero: bool = False) -> float:
    """Seconds, from a number or from text with a unit.

    Raises `EventError` unless it is above zero, or `zero`.

    >>> duration("15m", "edge_lifetime"), duration(90, "edge_lifetime")
    (900.0, 90.0)
    """
    match = re.fullmatch(rf"({NUMBER}) ?([smhdw]?)", str(value).strip())
    length = float(match[1]) * _UNITS[match[2]] if match else -1
    if not (0 < length < inf or (zero and length == 0)):
        raise EventError(
            f"{what} {brief(str(value))} is not a length of time, such as 90s, 15m, 12h or 30d"
        )
    return length
