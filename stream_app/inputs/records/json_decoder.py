"""A record in JSON, with the types that Kafka Connect's `schema` gives to its `payload`."""

import json
from base64 import b64decode
from typing import Any

import msgspec

from stream_app.errors import EventError, brief
from stream_app.inputs.records.framing import prefix_size
from stream_app.inputs.records.values import (
    CONNECT_DECIMAL,
    CONNECT_TIMES,
    VARIABLE_DECIMAL,
    converted,
    decimal,
)

_STRICT = msgspec.json.Decoder()
# Python writes NaN and Infinity into JSON. They are null, as they are in Avro.
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def read_json(data: bytes, format_key: str = "format") -> Any:
    """Decode a value or a key, or raise `EventError`.

    Bytes that are not UTF-8 become surrogates, which are refused if they reach an event.
    `format_key` is the key of the mapping that an error advises.
    """
    try:
        value = _STRICT.decode(data)  # several times as fast
    except (msgspec.DecodeError, ValueError, RecursionError):
        value = _read_leniently(data, format_key)
    if isinstance(value, dict) and "schema" in value and "payload" in value:
        value["payload"] = _typed(value["payload"], value["schema"])
    return value


def _read_leniently(data: bytes, format_key: str) -> Any:
    prefix = prefix_size(data)  # serializers for JSON Schema write one too
    body = data[prefix:]
    try:
        return _LENIENT.decode(body.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError) as error:
        advice = f'; if it is Avro, set {format_key} = "avro"' if prefix else ""
        raise EventError(f"the record is not JSON ({brief(str(error), 200)}){advice}") from error


def _typed(value: Any, schema: Any) -> Any:
    """A value as its Connect schema types it. What the schema does not describe stays as it is."""
    if not isinstance(schema, dict):
        return value
    name = str(schema.get("name"))
    match value, schema.get("type"):
        case str(), "bytes" if name == CONNECT_DECIMAL:
            return converted(_decimal, value, schema.get("parameters"))
        case int(), _ if name in CONNECT_TIMES:
            return converted(CONNECT_TIMES[name], value)
        case dict(), "struct" if name == VARIABLE_DECIMAL:
            return converted(_decimal, value.get("value"), value)
        case dict(), "struct":
            return _struct(value, schema.get("fields"))
        case dict(), "map":
            return {key: _typed(inner, schema.get("values")) for key, inner in value.items()}
        case list(), "array":
            return [_typed(inner, schema.get("items")) for inner in value]
    return value


def _struct(value: dict[str, Any], fields: Any) -> dict[str, Any]:
    if not isinstance(fields, list):
        return value
    schemas = {str(field.get("field")): field for field in fields if isinstance(field, dict)}
    return {name: _typed(inner, schemas.get(name)) for name, inner in value.items()}


def _decimal(text: str, parameters: dict[str, Any]) -> int | float:
    return decimal(b64decode(text, validate=True), int(parameters["scale"]))
