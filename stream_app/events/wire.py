"""Events as JSON."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from stream_app.errors import EventError, brief
from stream_app.events.inputs import (
    DEFAULT_GRAPH,
    AbortUpdate,
    ClientEvent,
    Event,
    GraphUpdate,
    Interaction,
    Label,
    Query,
)
from stream_app.events.outputs import Output
from stream_app.events.values import Text


class Invalid(NamedTuple):
    """An event that could not be read.

    `abort` is set for a bad graph update. Apply it in the event's place: an update sent in pieces
    then fails whole. `graph` is the event's, if so much could be read.
    """

    reason: str
    abort: AbortUpdate | None = None
    graph: str | None = None


class _Envelope(msgspec.Struct):
    type: str | None = None
    graph: Text = DEFAULT_GRAPH
    more: bool = False


_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, EventError)
_EVENT = msgspec.json.Decoder(Event, float_hook=float)
_BY_TYPE: dict[str | None, msgspec.json.Decoder[Any]] = {
    None: _EVENT,
    "query": msgspec.json.Decoder(Query, float_hook=float),
    "label": msgspec.json.Decoder(Label, float_hook=float),
    "graph_update": msgspec.json.Decoder(GraphUpdate, float_hook=float),
    "interaction": msgspec.json.Decoder(Interaction, float_hook=float),
}
_ARRAY = msgspec.json.Decoder(list[Raw])
_ENVELOPE = msgspec.json.Decoder(_Envelope)
_OUTPUT = msgspec.json.Decoder(Output)

encode = msgspec.json.Encoder().encode


def decode(data: bytes, implied_type: str | None = None) -> list[Event | Invalid]:
    """Read a record or a line: one event, or an array of them.

    A bad event spoils only its own place in the list.

    `implied_type` is the type of an event that names none.

    >>> query, bad = decode(b'[{"vertex": 7}, {"type": "label"}]', "query")
    >>> query.vertex, bad.reason
    ('7', 'Object missing required field `vertex`')
    """
    if not data.lstrip().startswith(b"["):
        return [_decode_one(data, implied_type)]
    try:
        return [_decode_one(item, implied_type) for item in _ARRAY.decode(data)]
    except _UNREADABLE as error:
        return [Invalid(_reason(error))]


def decode_output(data: bytes) -> Output:
    """Read one output event, or raise `EventError`."""
    try:
        return _OUTPUT.decode(data)
    except _UNREADABLE as error:
        raise EventError(_reason(error)) from error


def json_schema() -> dict[str, Any]:
    """Describe every event that a client may send or receive."""
    (inputs, outputs), definitions = msgspec.json.schema_components([ClientEvent, Output])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "spinestream events",
        "anyOf": [{"$ref": "#/$defs/Input"}, {"$ref": "#/$defs/Output"}],
        "$defs": {"Input": inputs, "Output": outputs, **definitions},
    }


def _decode_one(data: bytes | Raw, implied_type: str | None) -> Event | Invalid:
    try:
        return _BY_TYPE[implied_type].decode(data)
    except _UNREADABLE as error:
        reason = _reason(error)
    try:
        envelope = _ENVELOPE.decode(data)
        if implied_type is not None and envelope.type not in (None, implied_type):
            return _decode_one(data, None)
        abort = AbortUpdate(graph=envelope.graph, more=envelope.more)
        is_piece = envelope.more or (envelope.type or implied_type) == "graph_update"
        return Invalid(reason, abort if is_piece else None, abort.graph)
    except _UNREADABLE:
        return Invalid(reason)  # not even its type and graph can be read; the first reason stands


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "JSON is nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return "text is not UTF-8"
    return brief(str(error).replace("Input data was truncated", "JSON is empty or cut short"), 300)
