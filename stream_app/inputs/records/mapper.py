"""Turn one topic's records into one graph's events. A record gives all of its events, or none."""

from collections.abc import Sequence
from math import inf

import msgspec

from stream_app.errors import EventError
from stream_app.events import ClientEvent
from stream_app.inputs.records.decoding import TopicDecoder
from stream_app.inputs.records.expressions import Evaluator, RecordFunctions, SourceRecord
from stream_app.inputs.records.mapping import MappingSource
from stream_app.inputs.records.mapping_warnings import MappingWarnings
from stream_app.inputs.records.registry import Registry, SchemaWanted
from stream_app.inputs.records.rules import MappedEvent, RuleCompiler

MAX_EVENT_BYTES = 500_000  # of one record's events together, so that they can be stored as one

_encode = msgspec.msgpack.Encoder().encode


class Mapped(msgspec.Struct, frozen=True, gc=False):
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
        self.warnings = MappingWarnings(sources[0].topic)
        self._registry = registry
        self._decoder = TopicDecoder(sources, registry)
        self._functions = RecordFunctions(self._decoder.key)
        compiler = RuleCompiler(Evaluator(self._functions), self.warnings)
        self._sources = [compiler.source(source) for source in sources]
        self._tombstone_sources = [
            compiler.source(source)
            for source in sources
            if source.where and "tombstone" in source.where.calls
        ]

    def map(self, record: SourceRecord) -> Mapped:
        """Map one record. Raises `SchemaWanted` if the registry must be asked first.

        Any other error would recur at every start of the worker, so it becomes the record's fault.
        """
        try:
            mapped = self._map(record)
        except SchemaWanted:
            raise
        except EventError as error:
            mapped = Mapped(-inf, fault=str(error))
        except Exception as error:
            mapped = Mapped(-inf, fault=f"the record cannot be mapped ({type(error).__name__})")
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

    def _map(self, record: SourceRecord) -> Mapped:
        value, name = self._decoder.value(record)
        self._functions.begin(record, name)
        events: list[MappedEvent] = []
        first_time = None
        size = 0
        sources = self._tombstone_sources if record.value is None else self._sources
        for is_wanted, time_of, rules in sources:
            if is_wanted and not is_wanted(value):
                continue
            time = time_of(value) if time_of else None
            if first_time is None:
                first_time = time
            for make_event in rules:
                event = make_event(value, time)
                if event is None:
                    continue
                # A record counts once towards the graph's clock. Otherwise one wrong date, repeated
                # in each of its events, could move the clock.
                if events and time is not None:
                    event.same_record = True
                event.record_continues = True
                events.append(event)
                size += len(_encode(event))
                if size > MAX_EVENT_BYTES:
                    raise EventError(
                        f"the record's events take {size:,} bytes or more; "
                        f"the limit is {MAX_EVENT_BYTES:,}"
                    )
        if not events:
            return _FILTERED
        events[-1].record_continues = False
        if first_time is None:
            first_time = inf if record.timestamp is None else record.timestamp / 1000
        return Mapped(first_time, events, size=size)
