"""The plain values that a record's typed fields become, in JSON and in Avro alike.

Kafka Connect, and so Debezium, names a field's type in the record's schema. Without that name a
decimal is only bytes, and a date only a number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, NoReturn

from stream_app.errors import EventError, brief

MAX_DECIMAL_BYTES = 256
CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal"
VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Decoded(NamedTuple):
    """A record's value, and the full name of its type if it is an Avro record."""

    value: Any
    name: str | None = None


@dataclass(frozen=True)
class Unreadable:
    """Stands for a field that its type cannot hold. Only a mapping that reads the field fails."""

    reason: str

    def fail(self) -> NoReturn:
        raise EventError(f"it reads a field that does not fit its type ({self.reason})")

    def __str__(self) -> NoReturn:
        """JMESPath's `to_string` comes here for such a field inside an object."""
        self.fail()


def converted(convert: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a conversion, or else an `Unreadable`."""
    try:
        return convert(*arguments)
    except (EventError, ValueError, TypeError, LookupError, OverflowError) as error:
        return Unreadable(brief(str(error), 200))


def decimal(raw: bytes, scale: int) -> int | float:
    """A number from its digits in two's complement, of which `scale` lie after the point.

    >>> decimal(b"09", 2), decimal(b"\\xff", 0)
    (123.45, -1)
    """
    if len(raw) > MAX_DECIMAL_BYTES:
        raise EventError(f"a decimal has {len(raw):,} bytes; the limit is {MAX_DECIMAL_BYTES}")
    unscaled = int.from_bytes(raw, signed=True)
    return float(f"{unscaled}e{-scale}") if scale else unscaled


def _date(days: int) -> float:
    return (_EPOCH + timedelta(days=days)).timestamp()


def _timestamp(microseconds: int) -> float:
    """Going by way of a date refuses the huge number that stands for PostgreSQL's `infinity`."""
    return (_EPOCH + timedelta(microseconds=microseconds)).timestamp()


# The types that are written as a whole number. Each becomes seconds since 1970.
CONNECT_TIMES: dict[str, Callable[[int], float]] = {
    "org.apache.kafka.connect.data.Date": _date,
    "org.apache.kafka.connect.data.Timestamp": lambda count: _timestamp(count * 1000),
    "io.debezium.time.Date": _date,
    "io.debezium.time.Timestamp": lambda count: _timestamp(count * 1000),
    "io.debezium.time.MicroTimestamp": _timestamp,
    "io.debezium.time.NanoTimestamp": lambda count: _timestamp(count // 1000),
}
