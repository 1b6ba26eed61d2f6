"""Avro schemas and container files.

Values are read as the types that JSON has, so that one expression fits both formats.
"""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import fastavro

from stream_app.errors import EventError, InputError, brief
from stream_app.inputs.records.avro_decoder import Decoder
from stream_app.inputs.records.values import Decoded


class Schema:
    """A writer's schema. Raises `EventError` if it cannot be used.

    It is the last of the `definitions`. Those before it are the schemas that it refers to.
    """

    def __init__(self, *definitions: Any) -> None:
        self._named: dict[str, Any] = {}
        try:
            for definition in definitions:
                self._parsed = fastavro.parse_schema(_without_defaults(definition), self._named)
        except Exception as error:  # fastavro has no one error for a schema that it cannot parse
            raise EventError(f"its Avro schema cannot be used: {_reason(error)}") from error

    def decode(self, data: bytes) -> Decoded:
        """Read one value, or raise `EventError`."""
        [value] = self.decode_many(data, 1)
        return value

    def decode_many(self, data: bytes, count: int) -> Iterator[Decoded]:
        """Yield the values that together fill `data`, or raise `EventError`."""
        decoder = Decoder(data, self._named)
        try:
            for _ in range(count):
                yield decoder.read(self._parsed)
            if decoder.bytes_left:
                raise EventError(f"{decoder.bytes_left:,} bytes are left over")
        except Exception as error:  # conversions of logical types raise all kinds of error
            raise EventError(
                f"the record does not fit its Avro schema ({_reason(error)})"
            ) from error


def read_container(file: BinaryIO, name: str) -> Iterator[Decoded]:
    """Yield the values of an Avro container file."""
    try:
        blocks = fastavro.block_reader(file)
        schema = Schema(json.loads(blocks.metadata["avro.schema"]))
        for block in blocks:
            data = block.bytes_.getvalue()  # type: ignore[attr-defined]
            yield from schema.decode_many(data, block.num_records)
    except Exception as error:
        raise InputError(
            f"{name} cannot be read as an Avro container file ({_reason(error)})"
        ) from error


def _without_defaults(definition: Any) -> Any:
    """A schema without its default values, which only a reader's schema needs.

    Registries accept defaults of the wrong type, and fastavro would refuse such a schema.
    """
    if isinstance(definition, list):
        return [_without_defaults(inner) for inner in definition]
    if isinstance(definition, dict):
        return {
            key: _without_defaults(inner) for key, inner in definition.items() if key != "default"
        }
    return definition


def _reason(error: Exception) -> str:
    return brief(str(error), 200) or "it is cut short"
