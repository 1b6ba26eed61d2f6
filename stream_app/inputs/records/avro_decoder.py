"""Avro's binary encoding, read as the plain values that JSON has, within a budget.

fastavro's readers cannot be stopped. A few bytes can make them build billions of values, overflow
the stack, or spend quadratic time on one number.
"""

import struct
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time
from math import isfinite
from typing import Any

from fastavro.read import LOGICAL_READERS

from stream_app.errors import EventError
from stream_app.inputs.records.budget import MAX_STEPS, Budget, steps_for
from stream_app.inputs.records.values import (
    CONNECT_DECIMAL,
    CONNECT_TIMES,
    VARIABLE_DECIMAL,
    Decoded,
    Unreadable,
    converted,
    decimal,
)

_STEPS_PER_BYTE = 16  # some types take no bytes, but a short record must still be quick
_BASE_STEPS = 2000
_LOGICAL_STEPS = 3
_LONG_BITS = 64
_FLOAT = struct.Struct("<f")
_DOUBLE = struct.Struct("<d")


class Decoder:
    """Reads values from `data`, one after another.

    `named` holds the parsed schema's named types.
    """

    def __init__(self, data: bytes, named: Mapping[str, Any]) -> None:
        self._data = data
        self._named = named
        self._offset = 0

    @property
    def bytes_left(self) -> int:
        return len(self._data) - self._offset

    def read(self, schema: Any) -> Decoded:
        """The next value. Damaged data raises `EventError`.

        A field that is odd but leaves the place of the next one known becomes an `Unreadable`.
        """
        self._budget = Budget(min(MAX_STEPS, _BASE_STEPS + _STEPS_PER_BYTE * self.bytes_left))
        if isinstance(schema, list):
            schema = self._choice(schema)
        if isinstance(schema, str):
            schema = self._named.get(schema, schema)
        name = schema.get("name") if isinstance(schema, dict) else None
        return Decoded(_plain(self._value(schema)), name)

    def _value(self, schema: Any) -> Any:
        if isinstance(schema, str):
            primitive = _PRIMITIVES.get(schema)
            return primitive(self) if primitive else self._value(self._named[schema])
        if isinstance(schema, list):
            return self._value(self._choice(schema))
        match schema["type"]:
            case "record" if schema["name"] == VARIABLE_DECIMAL:
                return converted(_variable_decimal, self._record(schema["fields"]))
            case "record" | "error":
                return self._record(schema["fields"])
            case "array":
                return self._array(schema["items"])
            case "map":
                return self._map(schema["values"])
            case "enum":
                return self._symbol(schema["symbols"])
            case "fixed":
                return self._logical(self._take(schema["size"]), schema)
        return self._logical(self._value(schema["type"]), schema)

    def _record(self, fields: list[dict[str, Any]]) -> dict[str, Any]:
        record = {}
        for field in fields:
            self._budget.spend(1 + steps_for(field["name"]))
            record[field["name"]] = _plain(self._value(field["type"]))
        return record

    def _array(self, items: Any) -> list[Any]:
        array = []
        while count := self._block():
            array += [_plain(self._value(items)) for _ in range(count)]
        return array

    def _map(self, values: Any) -> dict[str, Any]:
        entries = {}
        while count := self._block():
            for _ in range(count):
                key = self._string()
                entries[key] = _plain(self._value(values))
        return entries

    def _block(self) -> int:
        """The number of items in the next block of an array or a map; 0 at its end."""
        count = self._long()
        if count < 0:
            self._long()  # the block's size in bytes
        self._budget.spend(abs(count))
        return abs(count)

    def _symbol(self, symbols: list[str]) -> str | Unreadable:
        index = self._long()
        if not 0 <= index < len(symbols):
            return Unreadable(f"it picks number {index:,} of an enum of {len(symbols):,}")
        self._budget.spend(steps_for(symbols[index]))
        return symbols[index]

    def _logical(self, raw: Any, schema: dict[str, Any]) -> Any:
        """A value as its logical type. Avro says to ignore a logical type that is unknown."""
        logical_type = schema.get("logicalType")
        connect_type = schema.get("connect.name")
        if isinstance(raw, bytes) and (
            logical_type == "decimal" or connect_type == CONNECT_DECIMAL
        ):
            self._budget.spend(_LOGICAL_STEPS + len(raw) // 8)
            return converted(_decimal, raw, schema)
        convert = LOGICAL_READERS.get(f"{schema['type']}-{logical_type}")
        if convert:
            self._budget.spend(_LOGICAL_STEPS)
            return converted(convert, raw, schema, None)
        if connect_type in CONNECT_TIMES:
            self._budget.spend(_LOGICAL_STEPS)
            return converted(CONNECT_TIMES[connect_type], raw)
        return raw

    def _choice(self, choices: list[Any]) -> Any:
        index = self._long()
        if not 0 <= index < len(choices):
            raise EventError(f"it picks number {index:,} of a union of {len(choices):,}")
        return choices[index]

    def _long(self) -> int:
        """A zigzag varint: seven bits a byte, lowest first, with the sign in the lowest bit."""
        zigzag = 0
        for shift in range(0, _LONG_BITS, 7):
            if self._offset == len(self._data):
                raise EventError("it is cut short")
            byte = self._data[self._offset]
            self._offset += 1
            zigzag |= (byte & 0x7F) << shift
            if byte < 0x80:
                return (zigzag >> 1) ^ -(zigzag & 1)
        raise EventError(f"a whole number has over {_LONG_BITS} bits")

    def _take(self, size: int) -> bytes:
        start = self._offset
        if not 0 <= size <= len(self._data) - start:
            raise EventError("it is cut short")
        self._offset += size
        return self._data[start : self._offset]

    def _bytes(self) -> bytes:
        return self._take(self._long())

    def _string(self) -> str:
        """Bytes that are not UTF-8 become surrogates, which are refused if they reach an event."""
        return self._take(self._long()).decode(errors="surrogateescape")


_PRIMITIVES: dict[str, Callable[[Decoder], Any]] = {
    "null": lambda _: None,
    "boolean": lambda decoder: decoder._take(1) != b"\0",
    "int": Decoder._long,
    "long": Decoder._long,
    "float": lambda decoder: _FLOAT.unpack(decoder._take(4))[0],
    "double": lambda decoder: _DOUBLE.unpack(decoder._take(8))[0],
    "bytes": Decoder._bytes,
    "string": Decoder._string,
}


def _decimal(raw: bytes, schema: dict[str, Any]) -> int | float:
    parameters = schema if "scale" in schema else schema.get("connect.parameters", {})
    return decimal(raw, int(parameters.get("scale", 0)))


def _variable_decimal(record: dict[str, Any]) -> int | float:
    return decimal(bytes.fromhex(record["value"]), record["scale"])


def _plain(value: Any) -> Any:
    """A timestamp becomes seconds since 1970, bytes hexadecimal text, and NaN null.

    >>> [_plain(value) for value in (datetime(2026, 3, 1, 8, 5), date(2026, 3, 1), b"\\x01\\xff")]
    [1772352300.0, '2026-03-01', '01ff']
    """
    match value:
        case str() | int() | None | dict() | list() | Unreadable():
            return value
        case float():
            return value if isfinite(value) else None
        case datetime():
            return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.hex()
    return str(value)  # a UUID or a duration
