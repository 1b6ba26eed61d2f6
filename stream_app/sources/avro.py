"""Avro as the plain values that JSON has, so that one expression fits both."""

import io
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import isfinite
from typing import Any, BinaryIO

import fastavro
from fastavro import _read_py

from stream_app.errors import EventError, InputError, brief


class Schema:
    """A writer's schema, after those that it refers to. Raises `EventError` if it cannot be used."""

    def __init__(self, *definitions: Any) -> None:
        self._named: dict[str, Any] = {}
        try:
            for definition in definitions:
                self._parsed = fastavro.parse_schema(definition, self._named)
            self._recursive = False
            self._is_empty(self._parsed, (), {})
        except Exception as error:  # fastavro has no one error for a schema that it cannot parse
            raise EventError(f"its Avro schema cannot be used: {brief(str(error), 200)}") from error
        # Deep nesting would overflow the stack of the compiled reader. The plain one raises RecursionError.
        self.library: Any = _read_py if self._recursive else fastavro

    def decode(self, data: bytes) -> Any:
        """Read one value, or raise `EventError`."""
        stream = io.BytesIO(data)
        try:
            value = plain(self.library.schemaless_reader(stream, self._parsed))
        except Exception as error:  # nor for damaged data
            raise EventError(f"the record does not fit its Avro schema ({_reason(error)})") from error
        if left := len(data) - stream.tell():
            raise EventError(f"the record does not fit its Avro schema ({left:,} bytes are left over)")
        return value

    def _is_empty(self, schema: Any, inside: tuple[str, ...], known: dict[str, bool]) -> bool:
        """Whether a type takes no bytes. An array of such could claim any length. This also notices recursion."""
        if isinstance(schema, list):
            for branch in schema:
                self._is_empty(branch, inside, known)
            return False
        if isinstance(schema, str):
            if schema in inside:
                self._recursive = True
                return False
            return self._is_empty(self._named[schema], inside, known) if schema in self._named else schema == "null"
        match schema["type"]:
            case "record" | "error":
                if (name := schema["name"]) not in known:
                    empty = [self._is_empty(field["type"], (*inside, name), known) for field in schema["fields"]]
                    known[name] = all(empty)
                return known[name]
            case "array":
                if self._is_empty(schema["items"], inside, known):
                    raise EventError("it has an array of items that take no bytes")
            case "map":
                self._is_empty(schema["values"], inside, known)
        return schema["type"] == "null" or schema.get("size") == 0


def contained(file: BinaryIO, name: str) -> Iterator[Any]:
    """Yield the values of an Avro container file."""
    try:
        library = Schema(fastavro.reader(file).writer_schema).library
        file.seek(0)
        yield from map(plain, library.reader(file))
    except Exception as error:
        raise InputError(f"{name} cannot be read as an Avro container file ({_reason(error)})") from error


def plain(value: Any) -> Any:
    """A timestamp becomes seconds since 1970, a decimal a number, bytes hexadecimal text, and NaN null.

    >>> plain([datetime(2026, 3, 1, 8, 5), Decimal("12.50"), Decimal("7"), date(2026, 3, 1), b"\\x01\\xff"])
    [1772352300.0, 12.5, 7, '2026-03-01', '01ff']
    """
    match value:
        case str() | int() | None:
            return value
        case dict():
            return {name: plain(inner) for name, inner in value.items()}
        case list():
            return [plain(inner) for inner in value]
        case float():
            return value if isfinite(value) else None
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case datetime():
            return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.hex()
    return str(value)  # a UUID


def _reason(error: Exception) -> str:
    return brief(str(error), 200) or "it is cut short"
