"""Turn one topic's records into one graph's events. A record gives all of its events, or none."""

from collections.abc import Callable, Sequence
from math import inf, isfinite
from typing import Any, NamedTuple

import msgspec

from stream_app.errors import EventError, brief
from stream_app.events import ClientEvent, Edge, Features, GraphUpdate, Label, Query, seconds
from stream_app.events.values import as_text
from stream_app.sources.expressions import Expression, Reach, Record
from stream_app.sources.mapping import Rule, Source
from stream_app.sources.registry import Registry

MAX_RECORD_BYTES = 8 << 20
MAX_EVENT_BYTES = 500_000  # of one record's events together, so that they can be stored as one

# Of JMESPath on data of the wrong type, and of the conversions. JMESPath's own errors and ours are ValueErrors.
_MISFITS = (ValueError, TypeError, ArithmeticError, RecursionError)


class Mapped(NamedTuple):
    """What came of a record: its events, or the `fault` for which it is rejected, or neither if it is filtered out.

    `time` is its place among other partitions' records, and `size` its events' bytes.
    """

    time: float
    events: Sequence[ClientEvent] = ()
    fault: str | None = None
    size: int = 0


_FILTERED = Mapped(-inf)


class Mapper:
    """`sources` share a topic and a graph. With a `registry`, values are Avro; without, JSON."""

    def __init__(self, sources: Sequence[Source], registry: Registry | None = None) -> None:
        self._sources, self._registry = sources, registry
        self._tombstone_sources = [source for source in sources if source.where and "tombstone" in source.where.calls]
        self._reach = Reach(self._key)
        self._value: Any = None

    def map(self, record: Record) -> Mapped:
        """Raises `SchemaWanted` if the registry must be asked first."""
        events: list[ClientEvent] = []
        times = []
        try:
            self._reach.record, self._value = record, self._decoded(record.value)
            for source in self._tombstone_sources if record.value is None else self._sources:
                if source.where is None or self._get(source.where, _holds):
                    time = self._get(source.time, _time) if source.time else None
                    events += [self._event(rule, source.graph, time) for rule in source.rules]
                    times += [] if time is None else [time]
        except EventError as error:
            return Mapped(-inf, fault=str(error))
        if not events:
            return _FILTERED
        if (size := len(msgspec.msgpack.encode(events))) > MAX_EVENT_BYTES:
            return Mapped(-inf, fault=f"the record's events take {size:,} bytes; the limit is {MAX_EVENT_BYTES:,}")
        stamped = inf if record.timestamp is None else record.timestamp / 1000
        return Mapped(times[0] if times else stamped, events, size=size)

    def _event(self, rule: Rule, graph: str, time: float | None) -> ClientEvent:
        kind, fields = rule
        values: dict[str, Any] = {
            # Only `null` itself withdraws a label. A field that is missing must not.
            name: None if name == "label" and expression.is_null else self._get(expression, _READERS[name])
            for name, expression in fields.items()
        }
        match kind:
            case "edge":
                return GraphUpdate(add_edges=[Edge(**values)], graph=graph, time=time)
            case "remove_edge":
                return GraphUpdate(remove_edges=[Edge(**values)], graph=graph, time=time)
            case "remove_vertex":
                return GraphUpdate(remove_vertices=[values["vertex"]], graph=graph, time=time)
        return _EVENTS[kind](**values, graph=graph, time=time)

    def _get(self, expression: Expression, read: Callable[[Any], Any]) -> Any:
        try:
            return read(expression.search(self._value, self._reach.options))
        except _MISFITS as error:
            raise EventError(f"{expression}: {brief(str(error), 300)}") from error

    def _decoded(self, data: bytes | None) -> Any:
        if data is None:
            return None
        if len(data) > MAX_RECORD_BYTES:
            raise EventError(f"the record has {len(data):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
        return self._registry.decode(data) if self._registry else _json(data)

    def _key(self, data: bytes) -> Any:
        """Avro where it is framed so, JSON where it begins like an object, an array or a string, and otherwise text."""
        if self._registry and data[:1] == b"\0":
            return self._registry.decode(data)
        try:
            return _json(data) if data[:1] in (b"{", b"[", b'"') else data.decode()
        except EventError:
            return data.decode()


def _json(data: bytes) -> Any:
    framed = data[:1] == b"\0"  # as Confluent's JSON Schema serializer does, and its Avro one
    try:
        return msgspec.json.decode(data[5:] if framed else data.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        advice = '; if it is Avro, set format = "avro"' * framed
        raise EventError(f"the record is not JSON ({brief(str(error), 200)}){advice}") from error


def _misfit(value: Any, wanted: str) -> EventError:
    if value is None:
        return EventError(f"it gives null, not {wanted}; the record has no such field, or a constant lacks its quotes")
    return EventError(f"it gives {brief(msgspec.json.encode(value).decode())}, not {wanted}")


def _holds(value: Any) -> bool:
    return not (value is None or value is False or value in ("", [], {}))


def _id(value: Any) -> str:
    if not isinstance(value, str | int):
        raise _misfit(value, "a text or a whole number")
    return _checked(as_text(value, "the text"))


def _checked(text: str) -> str:
    if not text.isascii():
        text.encode()  # a literal may spell half of a surrogate pair
    return text


def _weight(value: Any) -> float:
    try:
        if isinstance(value, str | int | float) and not isinstance(value, bool) and 0 < float(value) < inf:
            return float(value)
    except ValueError:
        pass
    raise _misfit(value, "a finite number above zero")


def _time(value: Any) -> float:
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        raise _misfit(value, "a time")
    return seconds(value)


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _misfit(value, "true or false")
    return value


def _features(value: Any) -> dict[str, float | str | bool | None]:
    if not isinstance(value, dict):
        raise _misfit(value, "an object of features")
    return Features("", {_checked(name): _feature(name, one) for name, one in value.items()}).features


def _feature(name: str, value: Any) -> float | str | bool | None:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _checked(value)
    if not (isinstance(value, int | float) and isfinite(value)):
        raise _misfit(value, f"a finite number or a text, for feature {brief(name)}")
    return float(value)


_EVENTS: dict[str, Callable[..., ClientEvent]] = {"features": Features, "query": Query, "label": Label}
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("source", "target", "vertex", "label"), _id),
    **dict.fromkeys(("scored", "explain"), _switch),
    "id": lambda value: None if value is None else _id(value),
    "weight": _weight,
    "features": _features,
}
