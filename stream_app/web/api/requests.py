"""Reading a request's query parameters and events. Anything malformed raises `HttpError`."""

import asyncio
import codecs
from hashlib import blake2b
from typing import Any

import msgspec
from aiohttp import web

from stream_app.errors import EventError, brief
from stream_app.events import (
    DEFAULT_GRAPH,
    MAX_TEXT,
    AbortUpdate,
    ClientEvent,
    Defaults,
    DeleteGraph,
    GraphUpdate,
    Invalid,
    Once,
    Restore,
    decode,
    encode,
)
from stream_app.events.values import MAX_NAME, as_kind
from stream_app.web.api.openapi import QueryParameter
from stream_app.web.errors import HttpError
from stream_app.web.server import MAX_BODY_BYTES

BODY_SECONDS = 10
_MAX_DIGITS = 16


def check_parameters(request: web.Request, names: list[str]) -> None:
    """Refuse a query parameter that is not among `names`, or is given twice."""
    if request.match_info.get("graph") == "-":
        names = [*names, "graph"]
    for name in request.query:
        if name not in names:
            known = ", ".join(names) or "none"
            raise HttpError(400, f"there is no parameter {brief(name)}; this route takes {known}")
        if len(request.query.getall(name)) > 1:
            raise HttpError(400, f"the parameter {name} is given more than once")


def read_graph(request: web.Request) -> str:
    """The graph in the path, or if the path gives `-`, the one in `?graph=`."""
    name = request.match_info["graph"]
    if name == "-":
        name = request.query.get("graph", name)
    return _checked_text(name, "graph")


def read_vertex(request: web.Request) -> str:
    """The vertex in `?id=`."""
    vertex = request.query.get("id")
    if vertex is None:
        raise HttpError(400, "name the vertex, as in ?id=17")
    return _checked_text(vertex, "vertex")


def read_label(request: web.Request) -> str | None:
    """The class in `?label=`, if one is given."""
    label = request.query.get("label")
    return _checked_text(label, "label") if label else None


def read_kind(request: web.Request) -> str | None:
    """The kind of vertex in `?kind=`, if one is given."""
    kind = request.query.get("kind")
    if not kind:
        return None
    try:
        return as_kind(_checked_text(kind, "kind"))
    except EventError as error:
        raise HttpError(400, str(error)) from None


def read_integer(request: web.Request, parameter: QueryParameter) -> int:
    """A parameter from its schema's minimum to its maximum, or else its default."""
    minimum = parameter.schema["minimum"]
    maximum = parameter.schema["maximum"]
    text = request.query.get(parameter.name) or str(parameter.schema["default"])
    is_number = text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS
    if not (is_number and minimum <= int(text) <= maximum):
        raise HttpError(
            400,
            f"{parameter.name} {brief(text)} is not a whole number from {minimum} to {maximum:,}",
        )
    return int(text)


def read_boolean(request: web.Request, parameter: QueryParameter) -> bool:
    """A parameter that is `true` or `false`, or else its default."""
    text = request.query.get(parameter.name)
    if text is None:
        return parameter.schema["default"]
    if text not in ("true", "false"):
        raise HttpError(400, f"{parameter.name} {brief(text)} is neither true nor false")
    return text == "true"


async def read_events(request: web.Request, graph: str) -> list[ClientEvent]:
    """The events in the body, each addressed to `graph`."""
    body = await _read_body(request)
    texts = _split_events(body.removeprefix(codecs.BOM_UTF8))
    return [_decode_event(text, index, graph) for index, text in enumerate(texts)]


def apply_idempotency_key(request: web.Request, events: list[ClientEvent]) -> None:
    """If the request has an `Idempotency-Key`, mark its events to be applied only once."""
    key = request.headers.get("Idempotency-Key")
    if key is None:
        return
    if not (0 < len(key) <= MAX_NAME and key.isascii() and key.isprintable()):
        raise HttpError(400, f"an Idempotency-Key is 1 to {MAX_NAME} ASCII characters")
    digest = blake2b(encode(events), digest_size=12).hexdigest()
    for index, event in enumerate(events):
        is_piece = isinstance(event, GraphUpdate) and (event.more or event.nth_piece is not None)
        if is_piece or isinstance(event, AbortUpdate | DeleteGraph):
            raise HttpError(
                400,
                f"index {index}: an Idempotency-Key does not cover delete_graph, "
                "or an update in pieces; send those without one",
            )
        event.once = Once(key, digest, index)


def _checked_text(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise HttpError(
            400, f"{what} {brief(text)} has {len(text):,} characters; the limit is {MAX_TEXT:,}"
        )
    try:
        text.encode()
    except UnicodeError:
        raise HttpError(400, f"{what} {brief(text)} is not UTF-8") from None
    return text


async def _read_body(request: web.Request) -> bytes:
    """The body, unless it is too large, too slow or compressed."""
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise HttpError(415, "send the body uncompressed")
    too_large = HttpError(
        413, f"the body is over {MAX_BODY_BYTES:,} bytes; send the events in several requests"
    )
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        raise HttpError(408, f"the body did not arrive within {BODY_SECONDS} s") from None
    except (web.RequestPayloadError, ConnectionError):
        raise HttpError(400, "the body is cut short") from None


def _split_events(body: bytes) -> list[bytes]:
    """The JSON text of each event, from an array, JSON Lines or one object."""
    try:
        return [bytes(item) for item in msgspec.json.decode(body, type=list[msgspec.Raw])]
    except (msgspec.DecodeError, RecursionError):
        pass  # it is not an array
    lines = [line for line in body.splitlines() if line.strip()]
    if lines and all(map(_looks_like_object, lines)):
        return lines
    return [body]


def _looks_like_object(line: bytes) -> bool:
    text = line.strip()
    return text.startswith(b"{") and text.endswith(b"}")


def _decode_event(text: bytes, index: int, graph: str) -> ClientEvent:
    def malformed(reason: str) -> HttpError:
        return HttpError(400, f"index {index}: {reason}")

    if text.lstrip().startswith(b"["):
        raise malformed("an event is a JSON object")
    event = decode(text)[0]
    if isinstance(event, Invalid):
        raise malformed(event.reason)
    if isinstance(event, Defaults | Restore):
        raise malformed(
            "a client may not send defaults or restore; use a configure event, or `state import`"
        )
    if event.graph != graph and _names_its_graph(event, text):
        raise malformed(f"the event is for graph {brief(event.graph)}, not {brief(graph)}")
    event.graph = graph
    return event


class _GraphField(msgspec.Struct):
    graph: Any = None


def _names_its_graph(event: ClientEvent, text: bytes) -> bool:
    """Decoding gives an event without a graph the default one, so the text has to tell."""
    if event.graph != DEFAULT_GRAPH:
        return True
    return msgspec.json.decode(text, type=_GraphField).graph is not None
