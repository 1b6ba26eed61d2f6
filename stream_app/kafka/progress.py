"""How far a reader of one journal partition has come, and which events each further record gives it."""

import zlib
from collections.abc import Iterator

import msgspec

from stream_app.errors import SnapshotError
from stream_app.events import Restore
from stream_app.kafka.journal import RECORD_BYTES, AnyRecord, Entry, ImportEnd, ImportPart, Marks, Origin, Record

IMPORT = "import"  # in place of a topic, in the origin of a graph that an import brings
_ABANDONED_AFTER = 100_000  # journal records since an import's last part


class Arriving(msgspec.Struct):
    """An import that has not ended. `latest` is the offset of its last part so far."""

    token: str
    latest: int
    parts: list[bytes]


class Progress(msgspec.Struct):
    """What a checkpoint holds beside the engine.

    `offset` is that of the next journal record. `partitions` is the count by which graphs are routed; with None, the
    next record says. `refused` lists the events ahead on which the engine has failed, and `left_out` the latest
    such events that lie behind.
    """

    partitions: int | None
    offset: int = 0
    marks: Marks = msgspec.field(default_factory=Marks)
    refused: list[Origin] = msgspec.field(default_factory=list)
    left_out: list[Origin] = msgspec.field(default_factory=list)
    arriving: Arriving | None = None

    def take(self, record: AnyRecord) -> list[Entry]:
        """Move past the next record, and return the events that it adds. Raises `SnapshotError`."""
        check_partitions(record.partitions, self.partitions)
        self.partitions = record.partitions
        offset, self.offset = self.offset, self.offset + 1
        if self.arriving and offset - self.arriving.latest > _ABANDONED_AFTER:
            self.arriving = None
        if type(record) is Record:
            return self.marks.fresh(record)
        if type(record) is ImportPart and record.number == 0:
            self.arriving = Arriving(record.token, offset, [])
        arriving = self.arriving
        if not isinstance(record, ImportPart | ImportEnd) or arriving is None or arriving.token != record.token:
            return []
        if isinstance(record, ImportPart):
            if record.number == len(arriving.parts):
                arriving.parts.append(record.data)
                arriving.latest = offset
            return []
        self.arriving = None
        graphs = _joined(arriving.parts) if record.parts == len(arriving.parts) else []
        return [(offset, index, 0, graph) for index, graph in enumerate(graphs)]


def import_parts(graphs: list[Restore], partitions: int, token: str) -> Iterator[ImportPart]:
    """The records that bring some graphs of one partition. They change nothing until an `ImportEnd` follows."""
    data = zlib.compress(msgspec.msgpack.encode(graphs), 1)
    for number, start in enumerate(range(0, len(data), RECORD_BYTES)):
        yield ImportPart(partitions, token, number, data[start : start + RECORD_BYTES])


def _joined(parts: list[bytes]) -> list[Restore]:
    try:
        return msgspec.msgpack.decode(zlib.decompress(b"".join(parts)), type=list[Restore])
    except (zlib.error, msgspec.DecodeError):
        return []  # for every reader alike, so that a damaged import stops no partition


def source_of(record: AnyRecord, number: int) -> tuple[str, int]:
    """The topic and the partition in the origins of the events that a record of journal partition `number` gives."""
    return (record.topic, record.partition) if type(record) is Record else (IMPORT, number)


def check_partitions(then: int | None, now: int | None) -> None:
    """Refuse a journal whose graphs would be routed differently from before."""
    if then != now and None not in (then, now):
        raise SnapshotError(
            f"the journal has {now} partitions, but its graphs were spread over {then}, and that cannot change. "
            "Take them out with `spinestream state export`, and `state import` them under a new --prefix"
        )
