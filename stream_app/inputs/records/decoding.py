"""Decode the values and the keys of one topic, in the formats that its source gives."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from stream_app.errors import EventError
from stream_app.inputs.records.expressions import SourceRecord
from stream_app.inputs.records.framing import Headers, id_in_headers, prefix_size, unframed
from stream_app.inputs.records.json_decoder import read_json
from stream_app.inputs.records.mapping import MappingSource
from stream_app.inputs.records.registry import Registry, SchemaRequest
from stream_app.inputs.records.values import Decoded

MAX_RECORD_BYTES = 8 << 20
_INTEGER_SIZES = (4, 8)  # of Kafka's IntegerSerializer and LongSerializer


class TopicDecoder:
    """Its methods raise `EventError`, or `SchemaWanted` if the registry must be asked first.

    `sources` are those of one topic. Without a `registry`, as for files, nothing is Avro.
    """

    def __init__(self, sources: Sequence[MappingSource], registry: Registry | None) -> None:
        self._source = sources[0]
        self._registry = registry
        self._is_avro = registry is not None and self._source.format == "avro"
        self._rejected = {schema for source in sources for schema in source.reject_schemas}

    def value(self, record: SourceRecord) -> tuple[Any, str | None]:
        """A record's value, and the full name of its type if it is an Avro record."""
        data = record.value
        if data is None:
            return None, None
        if isinstance(data, Decoded):
            return data
        if len(data) > MAX_RECORD_BYTES:
            raise EventError(
                f"the record has {len(data):,} bytes; the limit is {MAX_RECORD_BYTES:,}"
            )
        if self._is_avro and not record.is_json:
            return self._avro(data, "value", record.headers)
        return read_json(data), None

    def key(self, data: bytes, headers: Headers) -> Any:
        match self._source.key_format:
            case "text":
                return data.decode()
            case "integer":
                return _integer(data)
            case "json":
                return read_json(data, "key_format")
            case "avro":
                return self._avro(data, "key", headers).value
        return self._key_by_its_bytes(data, headers)

    def _key_by_its_bytes(self, data: bytes, headers: Headers) -> Any:
        is_framed = prefix_size(data) > 0
        if self._is_avro and (is_framed or id_in_headers("key", headers)):
            try:
                return self._avro(data, "key", headers).value
            except EventError as error:
                raise EventError(f"{error}; if the key is not Avro, set key_format") from error
        if is_framed or data[:1] in (b"{", b"[", b'"'):
            with suppress(EventError):
                return read_json(data)
        if len(data) in _INTEGER_SIZES and (data[0] < ord(" ") or data[0] == 0xFF):
            return _integer(data)
        if is_framed:
            raise EventError("the key names a schema and is not JSON; set key_format")
        return data.decode()

    def _avro(self, data: bytes, part: str, headers: Headers) -> Decoded:
        if self._registry is None:
            raise EventError(f"the {part} is Avro, which needs --schema-registry URL")
        schema_id, body = unframed(data, part, headers)
        if schema_id.value in self._rejected:
            raise EventError(f"schema {schema_id.value} is in the mapping's reject_schemas")
        subject = f"{self._source.topic}-{part}"
        request = SchemaRequest(schema_id, subject, self._source.schema_context)
        return self._registry.decode(request, body)


def _integer(data: bytes) -> int:
    if len(data) not in _INTEGER_SIZES:
        raise EventError(f"the key has {len(data):,} bytes, and an integer has 4 or 8")
    return int.from_bytes(data, signed=True)
