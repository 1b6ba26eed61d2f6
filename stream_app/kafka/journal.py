"""The journal: every accepted input event, in the one order in which its graph takes it.

A record holds a run of events from one input partition, as sealed MessagePack behind a byte that says whether it is
compressed. An ingress agent that fails over writes some events again, and `Marks` tells those from new ones.
"""

import zlib
from collections.abc import Iterator

import msgspec

from stream_app.errors import SnapshotError
from stream_app.events import Defaults, GraphEvent
from stream_app.stored import Format

FORMAT = Format("journal record", b"SPINEJNL", 1)
RECORD_BYTES = 900_000  # Kafka's usual limit is 1 MB
_PLAIN, _COMPRESSED = b"\0", b"\1"

Entry = tuple[int, int, int, GraphEvent]  # the input record's offset, the index in its array, its timestamp, the event


class Record(msgspec.Struct, array_like=True):
    """`partitions` is the journal's count, by which the events were routed. `topic` and `partition` are the source."""

    partitions: int
    defaults: Defaults
    topic: str
    partition: int
    entries: list[Entry]


_DECODER = msgspec.msgpack.Decoder(Record)


def where(topic: str, partition: int, offset: int, index: int) -> str:
    """The place of an input event, as a rejection gives it."""
    return f"{topic} partition {partition} offset {offset} index {index}"


def pack(record: Record) -> Iterator[bytes | Entry]:
    """Yield the record in as many parts as it takes, and in its place any entry that is too large by itself."""
    body, entries = msgspec.msgpack.encode(record), record.entries
    if len(body) <= RECORD_BYTES:
        yield FORMAT.seal(_PLAIN + body)
    elif len(entries) > 1:
        for half in (entries[: len(entries) // 2], entries[len(entries) // 2 :]):
            yield from pack(msgspec.structs.replace(record, entries=half))
    elif len(body := zlib.compress(body, 1)) <= RECORD_BYTES:
        yield FORMAT.seal(_COMPRESSED + body)
    else:
        yield entries[0]


def unpack(value: bytes | None, partition: int, offset: int) -> Record:
    """Read the record at some place in the journal. Raises `SnapshotError`."""
    try:
        body = FORMAT.open(value or b"")[1]
        return _DECODER.decode(zlib.decompress(body[1:]) if body[:1] == _COMPRESSED else body[1:])
    except (SnapshotError, msgspec.DecodeError, zlib.error) as error:
        raise SnapshotError(f"journal partition {partition} offset {offset}: {error}") from error


class Marks(msgspec.Struct):
    """How far one journal partition has come in each input partition: an offset, an index and the latest timestamp.

    An entry at or before a mark is a repeat, unless it is stamped later than anything the mark covers. Then its topic
    was deleted and created again, and it starts a further mark.
    """

    sources: dict[str, list[tuple[int, int, int]]] = msgspec.field(default_factory=dict)

    def fresh(self, record: Record) -> list[Entry]:
        """The entries that are no repeats. The marks move past them."""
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
