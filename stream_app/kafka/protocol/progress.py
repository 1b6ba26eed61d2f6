"""How far a reader of one journal partition has come, and which events the next record adds.

This needs no engine, so `spinestream journal` uses it too.
"""

import zlib
from collections.abc import Iterator

import msgspec

from stream_app.errors import SnapshotError
from stream_app.events import DeleteGraph, Restore
from stream_app.kafka.protocol.journal import (
    RECORD_BYTES,
    AnyRecord,
    Entry,
    EventOrigin,
    EventsRecord,
    HighWaterMarks,
    ImportEnd,
    ImportPart,
    SweepRecord,
)
from stream_app.kafka.protocol.resumption import NO_FENCE, Fence, Resumption, resume

IMPORT = "import"  # in place of a topic, in the origin of a graph that an import brings
SWEEP = "sweep"  # the same, for a sweep that a worker began
_ABANDONED_AFTER = 100_000  # journal records since an import's last part


class ImportedGraph(msgspec.Struct, tag="imported_graph"):
    """One graph of an import. A name that has positions but no graph comes as a `DeleteGraph`.

    Without a `resumption`, the name keeps the source positions that the cluster has for it.
    """

    event: Restore | DeleteGraph
    replace: bool = False
    resumption: Resumption | None = None

    @property
    def has_positions(self) -> bool:
        """Whether source positions depend on it, so that its outcome has to be settled."""
        return self.resumption is not None or isinstance(self.event, DeleteGraph)


class OpenImport(msgspec.Struct):
    """An import that has not ended. `latest` is the offset of its last part so far."""

    token: str
    latest: int
    parts: list[bytes]


class Progress(msgspec.Struct):
    """What a checkpoint holds beside the engine.

    An import moves a graph's source positions only if the engine accepts the graph. Until that is
    known the graph is `unsettled`, and no further record may be taken.
    """

    partitions: int | None  # of the journal; if None, the next record says
    offset: int = 0  # of the next journal record
    marks: HighWaterMarks = msgspec.field(default_factory=HighWaterMarks)
    # The events still to come on which the engine has failed.
    refused: list[EventOrigin] = msgspec.field(default_factory=list)
    # The most recent events that were skipped for that reason.
    left_out: list[EventOrigin] = msgspec.field(default_factory=list)
    arriving: OpenImport | None = None
    fences: dict[str, Fence] = msgspec.field(default_factory=dict)
    unsettled: dict[str, ImportedGraph] = msgspec.field(default_factory=dict)

    def take(self, record: AnyRecord) -> list[Entry]:
        """Move past the next record, and return the events that it adds. Raises `SnapshotError`."""
        assert not self.unsettled, "an import is applied before the next record is read"
        check_partitions(record.partitions, self.partitions)
        self.partitions = record.partitions
        offset = self.offset
        self.offset += 1
        if self.arriving and offset - self.arriving.latest > _ABANDONED_AFTER:
            self.arriving = None
        if type(record) is EventsRecord:
            return self._fresh(record)
        if type(record) is SweepRecord:
            return [(offset, 0, 0, record.event)]
        if type(record) is ImportEnd:
            return self._end_import(record, offset)
        if type(record) is ImportPart:
            self._add_import_part(record, offset)
        return []

    def settle(self, graph: str, taken: bool) -> None:
        """Give a graph the source positions of the import just read, if it was `taken`."""
        resumption = self.unsettled[graph].resumption
        if taken and resumption is not None:
            self.fences[graph] = resume(self.marks.positions, graph, resumption, self.offset - 1)
        del self.unsettled[graph]  # last, since another thread may be waiting to read the positions

    def _add_import_part(self, part: ImportPart, offset: int) -> None:
        if part.number == 0:
            self.arriving = OpenImport(part.token, offset, [])
        arriving = self.arriving
        if arriving and arriving.token == part.token and part.number == len(arriving.parts):
            arriving.parts.append(part.data)
            arriving.latest = offset

    def _end_import(self, end: ImportEnd, offset: int) -> list[Entry]:
        """Return one event for each graph of the import, if all of its parts have come."""
        arriving = self.arriving
        if arriving is None or arriving.token != end.token:
            return []
        self.arriving = None
        graphs = _decode_import(arriving.parts) if end.parts == len(arriving.parts) else []
        self.unsettled = {graph.event.graph: graph for graph in graphs if graph.has_positions}
        return [(offset, index, 0, graph.event) for index, graph in enumerate(graphs)]

    def _fresh(self, record: EventsRecord) -> list[Entry]:
        if record.position is None:
            return self.marks.fresh(record)
        graph = record.position.graph
        fence = self.fences.get(graph, NO_FENCE)
        if not fence.admits(record.position):
            return []
        fresh = self.marks.fresh(record)
        if fresh and fence.start:
            # A reader journals its start in every topic before any event, so `start` is used up.
            self.fences[graph] = Fence(fence.epoch)
        return fresh


def import_parts(graphs: list[ImportedGraph], partitions: int, token: str) -> Iterator[ImportPart]:
    """The records that bring some graphs of one partition.

    They change nothing until an `ImportEnd` follows.
    """
    data = zlib.compress(msgspec.msgpack.encode(graphs), 1)
    for number, start in enumerate(range(0, len(data), RECORD_BYTES)):
        yield ImportPart(partitions, token, number, data[start : start + RECORD_BYTES])


def _decode_import(parts: list[bytes]) -> list[ImportedGraph]:
    """An import's graphs. Journal version 2 has plain `Restore` events, with no positions."""
    try:
        data = zlib.decompress(b"".join(parts))
        found = msgspec.msgpack.decode(data, type=list[ImportedGraph | Restore])
    except (zlib.error, msgspec.DecodeError):
        return []  # every reader drops a damaged import, so it stops no partition
    graphs = [ImportedGraph(one, one.replace) if isinstance(one, Restore) else one for one in found]
    names = {graph.event.graph for graph in graphs}
    return graphs if len(names) == len(graphs) else []


def source_of(record: AnyRecord, number: int) -> tuple[str, int]:
    """The topic and partition that a record's events came from. `number` is the journal's own."""
    if type(record) is EventsRecord:
        return record.topic, record.partition
    return SWEEP if type(record) is SweepRecord else IMPORT, number


def check_partitions(then: int | None, now: int | None) -> None:
    """Refuse a journal whose graphs would be routed differently from before."""
    if then != now and None not in (then, now):
        raise SnapshotError(
            f"the journal has {now} partitions, but its graphs were spread over {then}, "
            "and that cannot change. "
            "Take them out with `spinestream state export`, "
            "and `state import` them under a new --prefix"
        )
