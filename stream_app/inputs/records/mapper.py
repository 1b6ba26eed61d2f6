"""Turn one topic's records into one graph's events. A record gives all of its events, or none."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import msgspec

from stream_app.errors import EventError, brief
from stream_app.events import (
    ClientEvent,
    Edge,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    vertex_id,
)
from stream_app.inputs.records.decoding import TopicDecoder
from stream_app.inputs.records.expressions import (
    Evaluator,
    Expression,
    RecordFunctions,
    SourceRecord,
)
from stream_app.inputs.records.fields import (
    Reader,
    is_truthy,
    read_id,
    read_kind,
    read_optional_id,
    read_time,
    reader_of,
)
from stream_app.inputs.records.mapping import ENDS, MappingSource, Rule
from stream_app.inputs.records.mapping_warnings import MappingWarnings
from stream_app.inputs.records.registry import Registry, SchemaWanted

MAX_EVENT_BYTES = 500_000  # of one record's events together, so that they can be stored as one

_MappedEvent = GraphUpdate | Interaction | Features | Query | Label
_EVENTS: dict[str, Callable[..., _MappedEvent]] = {
    "edge": Interaction,
    "features": Features,
    "query": Query,
    "label": Label,
}


class Mapped(NamedTuple):
    """A record's events, or the `fault` for which it is rejected, or neither if it is filtered out.

    `time` orders it among the records of other partitions. Its events take at most `size` bytes.
    """

    time: float
    events: Sequence[ClientEvent] = ()
    fault: str | None = None
    size: int = 0


_FILTERED = Mapped(-inf)


class Mapper:
    """Applies the `sources` that share one topic and one graph to that topic's records.

    Avro needs a `registry`. `warnings` gathers what looks wrong with the mapping.
    """

    def __init__(self, sources: Sequence[MappingSource], registry: Registry | None = None) -> None:
        self._sources = sources
        self._registry = registry
        self._tombstone_sources = [
            source for source in sources if source.where and "tombstone" in source.where.calls
        ]
        self.warnings = MappingWarnings(sources[0].topic)
        self._decoder = TopicDecoder(sources, registry)
        self._functions = RecordFunctions(self._decoder.key)
        self._evaluator = Evaluator(self._functions)
        self._value: Any = None

    def map(self, record: SourceRecord) -> Mapped:
        """Map one record. Raises `SchemaWanted` if the registry must be asked first.

        Any other error would recur at every start of the worker, so it becomes the record's fault.
        """
        mapped = self._map_or_reject(record)
        if record.value is not None:
            self.warnings.records += 1
            self.warnings.filtered += mapped is _FILTERED
        return mapped

    def fetch_and_map(self, record: SourceRecord) -> Mapped:
        """Map one record, and fetch any schema that it needs. Raises `RegistryDown`."""
        while True:
            try:
                return self.map(record)
            except SchemaWanted as wanted:
                assert self._registry
                self._registry.fetch(wanted.request)

    def _map_or_reject(self, record: SourceRecord) -> Mapped:
        try:
            return self._map(record)
        except SchemaWanted:
            raise
        except EventError as error:
            return Mapped(-inf, fault=str(error))
        except Exception as error:
            return Mapped(-inf, fault=f"the record cannot be mapped ({type(error).__name__})")

    def _map(self, record: SourceRecord) -> Mapped:
        self._value, name = self._decoder.value(record)
        self._functions.begin(record, name)
        events: list[_MappedEvent] = []
        times = []
        size = 0
        sources = self._tombstone_sources if record.value is None else self._sources
        for source in sources:
            if source.where and not self._evaluate(source.where, is_truthy):
                continue
            time = self._evaluate(source.time, read_time) if source.time else None
            if time is not None:
                times.append(time)
            for rule in source.rules:
                event = self._event(rule, source.graph, time)
                if event is None:
                    continue
                # A record counts once towards the graph's clock. Otherwise one wrong date, repeated
                # in each of its events, could move the clock.
                event.same_record = time is not None and bool(events)
                event.record_continues = True
                events.append(event)
                size += len(msgspec.msgpack.encode(event))
                if size > MAX_EVENT_BYTES:
                    raise EventError(
                        f"the record's events take {size:,} bytes or more; "
                        f"the limit is {MAX_EVENT_BYTES:,}"
                    )
        if not events:
            return _FILTERED
        events[-1].record_continues = False
        timestamp = inf if record.timestamp is None else record.timestamp / 1000
        return Mapped(times[0] if times else timestamp, events, size=size)

    def _event(self, rule: Rule, graph: str, time: float | None) -> _MappedEvent | None:
        """A rule's event, or None if the record lacks an end that has a kind."""
        values = self._ends(rule) if "source" in rule.fields else {}
        if values is None:
            return None
        for name, expression in rule.fields.items():
            # Only the literal `null` withdraws a label. A field that is missing must not.
            if name == "label" and expression.is_null:
                values[name] = None
            elif name not in values:
                values[name] = self._evaluate(expression, reader_of(rule.action, name))
        match rule.action:
            case "set_edge" | "remove_edge":
                return _edge_update(rule.action, values, graph, time)
            case "remove_vertex":
                return GraphUpdate(remove_vertices=[values["vertex"]], graph=graph, time=time)
        return _EVENTS[rule.action](**values, graph=graph, time=time)

    def _ends(self, rule: Rule) -> dict[str, Any] | None:
        """The ends of an edge and their kinds, or None if an end that has a kind is null or empty.

        So a payment with no device gives no edge to one, and keeps its other events.
        """
        values: dict[str, Any] = {}
        for end in ENDS:
            kind_field = f"{end}_kind"
            if kind_field in rule.fields:
                values[kind_field] = self._evaluate(rule.fields[kind_field], read_kind)
            has_kind = values.get(kind_field) is not None
            values[end] = self._evaluate(
                rule.fields[end], read_optional_id if has_kind else read_id
            )
            if has_kind and not (values[end] or "").strip():
                return None
        return values

    def _evaluate(self, expression: Expression, read: Reader) -> Any:
        """Evaluate an expression on the current record, and check the result with `read`."""
        try:
            result = self._evaluator.evaluate(expression, self._value)
            checked = read(result)
        except SchemaWanted:
            raise
        # JMESPath checks only some types, and fails on others in any way.
        except Exception as error:
            raise EventError(f"{expression}: {brief(str(error), 300)}") from error
        self.warnings.note(expression, result)
        return checked


def _edge_update(
    action: str, values: dict[str, Any], graph: str, time: float | None
) -> GraphUpdate:
    """The event of a `set_edge` or a `remove_edge`."""
    ids = []
    kinds: dict[str, list[str]] = {}
    for end in ENDS:
        kind = values.get(f"{end}_kind")
        ids.append(vertex_id(kind, values[end]))
        if kind is not None:
            kinds.setdefault(kind, []).append(ids[-1])
    source, target = ids
    edge = Edge(source, target, values.get("weight", 1.0))
    if action == "remove_edge":
        return GraphUpdate(remove_edges=[edge], graph=graph, time=time)
    return GraphUpdate(add_edges=[edge], kinds=kinds, graph=graph, time=time)
