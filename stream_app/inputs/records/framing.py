"""Where a record names its schema: in a header, or in a prefix to its value or its key."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from stream_app.errors import EventError

_CONFLUENT_PREFIX = 5  # a zero, and an id of 4 bytes
_APICURIO_PREFIX = 9  # a zero, and a global id of 8 bytes
_MAX_ID = 2**31 - 1
_GUID_BYTES = 16
_LONG_BYTES = 8

Headers = Sequence[tuple[str, bytes | None]]


class SchemaId(NamedTuple):
    """A number, or Confluent's GUID as text.

    Apicurio has a second series of numbers, which it calls global.
    """

    value: int | str
    is_global: bool = False


def unframed(data: bytes, part: str, headers: Headers) -> tuple[SchemaId, bytes]:
    """The schema of a record's `value` or `key`, and the bytes to read. Raises `EventError`."""
    in_header = id_in_headers(part, headers)
    if in_header:
        return in_header, data
    return _id_in_prefix(data), data[prefix_size(data) :]


def prefix_size(data: bytes) -> int:
    """How many bytes at the start name a schema, or 0 if none do.

    No schema has the id 0. So four more zeros begin an id of 8 bytes, or else a small integer.
    """
    if data[:1] != b"\0":
        return 0
    size = _CONFLUENT_PREFIX if any(data[1:_CONFLUENT_PREFIX]) else _APICURIO_PREFIX
    return size if len(data) >= size and any(data[1:size]) else 0


def id_in_headers(part: str, headers: Headers) -> SchemaId | None:
    """The schema that a header of Confluent's or of Apicurio's names for the `value` or `key`."""
    for name, raw in reversed(headers):
        if not raw:
            continue
        if name == f"__{part}_schema_id":
            if raw[0] == 1 and len(raw) == 1 + _GUID_BYTES:
                return SchemaId(str(UUID(bytes=raw[1:])))
            return _id_in_prefix(raw)
        if name == f"apicurio.{part}.contentId" and len(raw) <= _LONG_BYTES:
            return SchemaId(int.from_bytes(raw))
        if name == f"apicurio.{part}.globalId" and len(raw) <= _LONG_BYTES:
            return SchemaId(int.from_bytes(raw), is_global=True)
    return None


def _id_in_prefix(data: bytes) -> SchemaId:
    size = prefix_size(data)
    number = int.from_bytes(data[1:size])
    if not size or number > _MAX_ID:
        raise EventError(
            "the record is not Avro in Confluent's framing, which begins with 0 and a schema's id"
        )
    return SchemaId(number, is_global=size == _APICURIO_PREFIX)
