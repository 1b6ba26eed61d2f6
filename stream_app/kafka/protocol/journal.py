"""The journal: the topic that holds every input of a graph, in the order in which it is applied.

Inside the usual envelope, a record is one byte that says whether it is compressed, and then
MessagePack. Most records hold a run of events from one input partition. After a failover, ingress
writes some events again, and `HighWaterMarks` tells those from new ones.
"""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from aiokafka.partitioner import murmur2

from stream_app.errors import SnapshotError
from stream_app.events import Defaults, GraphEvent, Sweep
from stream_app.events.migrations import event_from_0_2
from stream_app.kafka.protocol.positions import Position, Positions
from stream_app.stored import Format

RECORD_BYTES = 900_000  # Kafka's usual limit is 1 MB
_PLAIN = b"\0"
_COMPRESSED = b"\1"

# The input record's offset, the index in its array, its timestamp, the event.
Entry = tuple[int, int, int, GraphEvent]


class EventOrigin(NamedTuple):
    """Where an event came from: its input record, and its index `nth` in that record.

    One record of a mapped topic may give events to several graphs. A `graph` of None matches any.
    """

    topic: str
    partition: int
    offset: int
    nth: int
    graph: str | None


class _JournalRecord(msgspec.Struct, array_like=True):
    """Every record has the number of journal partitions over which the graphs were spread."""

    partitions: int


class EventsRecord(_JournalRecord, tag="events"):
    """Events from one partition of an input topic, with the worker's flags as `defaults`.

    Those from a mapped topic come with the `position` reached in it. Those from an event topic
    come with its `topic_id`, if the broker gives one.
    """

    defaults: Defaults
    topic: str
    partition: int
    entries: list[Entry]
    position: Position | None = None
    topic_id: str | None = None


class RefusalRecord(_JournalRecord, tag="refusal"):
    """Tells every reader to leave out an event on which the engine failed.

    The event is in an earlier journal record, at offset `since` or later.
    """

    origin: EventOrigin
    since: int


class ImportPart(_JournalRecord, tag="import_part"):
    """Some bytes of the graphs that the import named `token` brings.

    Part number 0 cancels any other import that has not ended.
    """

    token: str
    number: int
    data: bytes


class ImportEnd(_JournalRecord, tag="import_end"):
    """Ends an import. It is applied if exactly `parts` parts have come, and otherwise dropped."""

    token: str
    parts: int


class SweepRecord(_JournalRecord, tag="sweep"):
    """A sweep for alerts that a worker began by itself, because it had nothing else to do."""

    event: Sweep


AnyRecord = EventsRecord | RefusalRecord | ImportPart | ImportEnd | SweepRecord


def _from_1(record: list[Any]) -> list[Any]:
    """Version 1 had only records of events, and so no tag. Its defaults had no revision."""
    partitions, defaults, *rest = record
    return ["events", partitions, defaults | {"revision": 1}, *rest]


def _from_2(record: list[Any]) -> list[Any]:
    """Version 2 held the events of release 0.2.0. Its lack of topic ids needs no change."""
    if record[0] == "events":
        entries = record[5]
        for entry in entries:
            entry[3] = event_from_0_2(entry[3])
    return record


FORMAT = Format("journal record", b"SPINEJNL", 3, {1: _from_1, 2: _from_2})
_DECODER = msgspec.msgpack.Decoder(AnyRecord)


def partition_of(graph: str, partitions: int) -> int:
    """The partition that Kafka's Java client would choose for this key."""
    return _hashed(graph) % partitions


@lru_cache(maxsize=20_000)
def _hashed(graph: str) -> int:
    return murmur2(graph.encode()) & 0x7FFFFFFF


def where(topic: str, partition: int, offset: int, index: int) -> str:
    """The origin of an input event, as a rejection gives it."""
    return f"{topic} partition {partition} offset {offset} index {index}"


def pack(record: EventsRecord) -> Iterator[bytes | Entry]:
    """Yield the values to write for a record, splitting or compressing it if it is too large.

    An entry that does not fit even alone and compressed is yielded as it is, to be rejected.
    """
    entries = record.entries
    body = msgspec.msgpack.encode(record)
    if len(body) <= RECORD_BYTES:
        yield FORMAT.seal(_PLAIN + body)
    elif len(entries) > 1 and record.position is None:  # a position covers all its entries
        middle = len(entries) // 2
        for half in (entries[:middle], entries[middle:]):
            yield from pack(msgspec.structs.replace(record, entries=half))
    else:
        compressed = zlib.compress(body, 1)
        if len(compressed) <= RECORD_BYTES:
            yield FORMAT.seal(_COMPRESSED + compressed)
        else:
            yield from entries


def seal(record: RefusalRecord | ImportPart | ImportEnd | SweepRecord) -> bytes:
    """The value to write for a record that holds no input events."""
    return FORMAT.seal(_PLAIN + msgspec.msgpack.encode(record))


def is_refusal(value: bytes | None) -> bool:
    """Whether a value is a `RefusalRecord`, judged by the MessagePack tag after the envelope."""
    return b"\xa7refusal" in (value or b"")[:24]


def unpack(value: bytes | None, partition: int, offset: int) -> AnyRecord:
    """Read the record at some offset of the journal. Raises `SnapshotError`."""
    try:
        version, sealed = FORMAT.open(value or b"")
        body = zlib.decompress(sealed[1:]) if sealed[:1] == _COMPRESSED else sealed[1:]
        if version == FORMAT.version:
            return _DECODER.decode(body)
        return msgspec.convert(FORMAT.migrated(msgspec.msgpack.decode(body), version), AnyRecord)
    except (SnapshotError, msgspec.DecodeError, zlib.error, TypeError, ValueError) as error:
        raise SnapshotError(f"journal partition {partition} offset {offset}: {error}") from error


class HighWaterMarks(msgspec.Struct):
    """How far one journal partition has come in each input partition, for dropping repeats.

    A mark is the last offset and index that were taken, and the latest timestamp among all those
    taken. An entry at or before a mark is a repeat, unless its timestamp is later than the mark's.
    In that case the offset has been used again, in a truncated log or in a new topic without an
    id. The entry then starts a new mark, and the old one is kept to catch late repeats.

    Each topic id has its own marks, so a topic that was deleted and created again is taken whole.
    Earlier releases and older brokers give no id. Their records share the marks of the first id
    seen under the topic's name, which `first_ids` remembers.

    Mapped topics have `positions` instead of marks.
    """

    sources: dict[str, list[tuple[int, int, int]]] = msgspec.field(default_factory=dict)
    positions: Positions = msgspec.field(default_factory=Positions)
    first_ids: dict[str, str] = msgspec.field(default_factory=dict)

    def fresh(self, record: EventsRecord) -> list[Entry]:
        """Return the entries that are not repeats, and move the marks past them."""
        if record.position:
            return self.positions.fresh(
                record.topic, record.partition, record.position, record.entries
            )
        source = self._source_key(record)
        *older, current = self.sources.get(source) or [(-1, 0, -1)]
        last_offset, last_index, latest_stamp = current
        fresh = []
        for entry in record.entries:
            offset, index, stamp, _ = entry
            if older and any(_covers(mark, entry) for mark in older):
                continue
            if offset < last_offset or (offset == last_offset and index <= last_index):
                if stamp <= latest_stamp:
                    continue
                older.append((last_offset, last_index, latest_stamp))
            last_offset = offset
            last_index = index
            if stamp > latest_stamp:
                latest_stamp = stamp
            fresh.append(entry)
        self.sources[source] = [*older, (last_offset, last_index, latest_stamp)]
        return fresh

    def _source_key(self, record: EventsRecord) -> str:
        key = f"{record.topic}/{record.partition}"
        if not record.topic_id:
            return key
        first_id = self.first_ids.setdefault(record.topic, record.topic_id)
        return key if record.topic_id == first_id else f"{key}/{record.topic_id}"


def _covers(mark: tuple[int, int, int], entry: Entry) -> bool:
    last_offset, last_index, latest_stamp = mark
    offset, index, stamp, _ = entry
    return (offset, index) <= (last_offset, last_index) and stamp <= latest_stamp
