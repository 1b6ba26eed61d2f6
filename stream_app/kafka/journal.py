"""The journal: all that decides a graph's future, in the one order in which the graph takes it.

A record is sealed MessagePack behind a byte that says whether it is compressed. Most hold a run of events from one
input partition. An ingress agent that fails over writes some events again, and `Marks` tells those from new ones.
"""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from aiokafka.partitioner import murmur2

from stream_app.errors import SnapshotError
from stream_app.events import Defaults, GraphEvent
from stream_app.kafka.positions import Position, Positions
from stream_app.stored import Format

RECORD_BYTES = 900_000  # Kafka's usual limit is 1 MB
_PLAIN, _COMPRESSED = b"\0", b"\1"

Entry = tuple[int, int, int, GraphEvent]  # the input record's offset, the index in its array, its timestamp, the event


class Origin(NamedTuple):
    """Where an event came from. One record of a source may give events to several graphs; None stands for any."""

    topic: str
    partition: int
    offset: int
    nth: int
    graph: str | None


class _Journalled(msgspec.Struct, array_like=True):
    """`partitions` is the journal's count, by which the graphs were routed."""

    partitions: int


class Record(_Journalled, tag="events"):
    """Events from one partition of a topic. A user's own topic comes with the `position` reached in it."""

    defaults: Defaults
    topic: str
    partition: int
    entries: list[Entry]
    position: Position | None = None


class Refusal(_Journalled, tag="refusal"):
    """The engine failed on an event, which is left out. It lies before this record, and not before offset `since`."""

    origin: Origin
    since: int


class ImportPart(_Journalled, tag="import_part"):
    """Some bytes of the graphs that an import brings. Part 0 displaces any import that has not ended."""

    token: str
    number: int
    data: bytes


class ImportEnd(_Journalled, tag="import_end"):
    """Take on the graphs of an import if just so many parts have come, and otherwise forget it."""

    token: str
    parts: int


AnyRecord = Record | Refusal | ImportPart | ImportEnd


def _from_1(record: list[Any]) -> list[Any]:
    """Version 1 had events alone, and only the first revision."""
    partitions, defaults, *rest = record
    return ["events", partitions, defaults | {"revision": 1}, *rest]


FORMAT = Format("journal record", b"SPINEJNL", 2, {1: _from_1})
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


def pack(record: Record) -> Iterator[bytes | Entry]:
    """Yield the record in as many parts as it takes, and in their place any entries that are too large by themselves.

    Under defaults of revision 1 the parts have version 1, so the events must be ones that its release knew.
    """
    entries, form, content = record.entries, FORMAT, _content(record)
    if record.defaults.revision == 1:
        form = FORMAT._replace(version=1)
    body = msgspec.msgpack.encode(content)
    if len(body) <= RECORD_BYTES:
        yield form.seal(_PLAIN + body)
    elif len(entries) > 1 and record.position is None:
        for half in (entries[: len(entries) // 2], entries[len(entries) // 2 :]):
            yield from pack(msgspec.structs.replace(record, entries=half))
    elif len(body := zlib.compress(body, 1)) <= RECORD_BYTES:
        yield form.seal(_COMPRESSED + body)
    else:
        yield from entries


def _content(record: Record) -> object:
    if record.defaults.revision > 1:
        return record
    return record.partitions, record.defaults, record.topic, record.partition, record.entries


def seal(record: Refusal | ImportPart | ImportEnd) -> bytes:
    """One of the records that hold no input events."""
    return FORMAT.seal(_PLAIN + msgspec.msgpack.encode(record))


def is_refusal(value: bytes | None) -> bool:
    """Tell a refusal from any other record without reading it: its tag comes within its first few bytes."""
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


class Marks(msgspec.Struct):
    """How far one journal partition has come in each input partition: an offset, an index and the latest timestamp.

    An entry at or before a mark is a repeat, unless it is stamped later than anything the mark covers. Then its topic
    was deleted and created again, and it starts a further mark.
    """

    sources: dict[str, list[tuple[int, int, int]]] = msgspec.field(default_factory=dict)
    positions: Positions = msgspec.field(default_factory=Positions)

    def fresh(self, record: Record) -> list[Entry]:
        """The entries that are no repeats. The marks move past them."""
        if record.position:
            return self.positions.fresh(record.topic, record.partition, record.position, record.entries)
        source = f"{record.topic}/{record.partition}"
        *older, (reached, within, latest) = self.sources.get(source) or [(-1, 0, -1)]
        fresh = []
        for entry in record.entries:
            offset, index, stamp, _ = entry
            if older and any((offset, index) <= mark[:2] and stamp <= mark[2] for mark in older):
                continue
            if offset < reached or (offset == reached and index <= within):
                if stamp <= latest:
                    continue
                older.append((reached, within, latest))
            reached, within = offset, index
            if stamp > latest:
                latest = stamp
            fresh.append(entry)
        self.sources[source] = [*older, (reached, within, latest)]
        return fresh
