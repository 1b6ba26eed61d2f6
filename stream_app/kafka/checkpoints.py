"""A partition's state in a changelog-backed table.

A checkpoint is immutable chunks, and a head that names them and is written last. Keys are PARTITION/WRITER/NUMBER and
PARTITION/WRITER/head, where a writer is one worker's unbroken hold on the partition.

An evicted worker may still write, so a writer relies on no chunk but its own, and deletes only its own keys and those
it found at the start, and only once its new head is stored. The last writer to store a head therefore always has all
its chunks. Any whole checkpoint is a true state of the journal, and the one furthest on is used.
"""

import asyncio
import hashlib
import itertools
import re
import secrets
import zlib
from collections.abc import Awaitable, Callable, Container, Mapping, MutableMapping
from typing import Any

import msgspec

from stream_app.engine import snapshot
from stream_app.errors import SnapshotError
from stream_app.graph.labelled import SHAPE_PARTS
from stream_app.kafka.journal import RECORD_BYTES
from stream_app.kafka.partition import PartitionState
from stream_app.kafka.progress import Progress, check_partitions
from stream_app.kafka.writer import Records
from stream_app.stored import Format

CHUNK_BYTES = RECORD_BYTES
_OWN_CHUNKS_FROM = 32 << 10  # bytes; a section this large is written again only if it has changed
_KEY = re.compile(rb"([0-9]+)/[0-9a-f]+/([0-9]+|head)")

Table = MutableMapping[bytes, bytes]


def _from_1(contents: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew no imports, and not a refused event's graph. The snapshots inside have their own chain."""
    progress = contents["progress"]
    refused = [[*origin, None] for origin in progress["refused"]]
    return contents | {"progress": progress | {"refused": refused, "left_out": [], "arriving": None}}


FORMAT = Format("checkpoint", b"SPINECKP", 2, {1: _from_1})


class _Large(msgspec.Struct):
    """A section in chunks of its own, compressed."""

    digest: bytes
    keys: list[bytes]


class _Contents(msgspec.Struct):
    """What the head's chunks hold, compressed."""

    progress: Progress
    engine: bytes
    graphs: dict[str, dict[str, bytes | _Large]]

    def keys(self) -> set[bytes]:
        parts = (part for sections in self.graphs.values() for part in sections.values())
        return {key for part in parts if isinstance(part, _Large) for key in part.keys}


def partition_in(key: bytes | None) -> int:
    """The journal partition that a key of the table belongs to."""
    if not (match := _KEY.fullmatch(key or b"")):
        raise SnapshotError(f"the changelog holds the key {key!r:.80}, so it is damaged or from a newer release")
    return int(match[1])


def load(
    number: int, partitions: int | None, table: Mapping[bytes, bytes], only: Container[str] | None = None
) -> PartitionState:
    """The furthest whole checkpoint among one partition's live records, if any. Raises `SnapshotError`."""
    try:
        heads = [_contents(value, table) for key, value in table.items() if key.endswith(b"head")]
        if not heads:
            return PartitionState.empty(number, partitions, only)
        if not (whole := [head for head in heads if head and head.keys() <= table.keys()]):
            raise SnapshotError("the checkpoint is damaged: some of its chunks are missing")
        latest = max(whole, key=lambda head: (head.progress.offset, len(head.progress.refused)))
        graphs = {
            graph: {name: _joined(part.keys, table) if isinstance(part, _Large) else part for name, part in parts}
            for graph, parts in ((graph, sections.items()) for graph, sections in latest.graphs.items())
            if only is None or graph in only
        }
        engine = snapshot.assemble(latest.engine, graphs)
    except (SnapshotError, zlib.error, msgspec.DecodeError, KeyError, TypeError) as error:
        reason = error if isinstance(error, SnapshotError) else f"the checkpoint is damaged ({error})"
        raise SnapshotError(f"changelog partition {number}: {reason}. It is left as it is") from error
    check_partitions(latest.progress.partitions, partitions)
    return PartitionState(number, engine, latest.progress, only)


def _contents(head: bytes, table: Mapping[bytes, bytes]) -> _Contents | None:
    version, body = FORMAT.open(head)
    keys = msgspec.msgpack.decode(body, type=list[bytes])
    if not table.keys() >= set(keys):
        return None
    return msgspec.convert(FORMAT.migrated(msgspec.msgpack.decode(_joined(keys, table)), version), _Contents)


def _joined(keys: list[bytes], table: Mapping[bytes, bytes]) -> bytes:
    return zlib.decompress(b"".join(table[key] for key in keys))


class Checkpoints:
    """One writer's view of one partition. `write` appends records to the changelog and waits for Kafka."""

    def __init__(
        self, number: int, partitions: int, table: Table, write: Callable[[Records], Awaitable[object]]
    ) -> None:
        self._number, self._partitions, self._table, self._write = number, partitions, table, write
        self._stem = f"{number}/{secrets.token_hex(8)}/".encode()
        self._serial = itertools.count()
        self._known = {key: value for key, value in table.items() if partition_in(key) == number}
        self._graphs: dict[str, dict[str, bytes | _Large]] = {}  # as this writer last stored them
        self._shapes: dict[str, int] = {}  # the `shape` that each had then

    def load(self) -> PartitionState:
        """The checkpoint that this writer found, or the last that it saved. Raises `SnapshotError`."""
        return load(self._number, self._partitions, self._known)

    async def save(self, state: PartitionState) -> None:
        """Store a state that has nothing pending and whose outputs are all acknowledged."""
        chunks: dict[bytes, bytes] = {}
        contents, head = await asyncio.to_thread(self._dump, state, chunks)
        await self._put(chunks)
        await self._put({self._stem + b"head": head})
        self._graphs = contents.graphs
        self._shapes = {name: held.graph.shape for name, held in state.engine.graphs.items()}
        state.changed.clear()
        await self._delete(self._known.keys() - contents.keys() - chunks.keys() - {self._stem + b"head"})

    def _dump(self, state: PartitionState, chunks: dict[bytes, bytes]) -> tuple[_Contents, bytes]:
        """The contents and the head. The chunks that must be written are added to `chunks`."""
        graphs = {}
        for graph, held in state.engine.graphs.items():
            stored = graphs[graph] = dict(self._graphs.get(graph, {}))
            if graph in state.changed or not stored:
                reshaped = held.graph.shape != self._shapes.get(graph)
                graphs[graph] = {} if reshaped else {name: stored[name] for name in SHAPE_PARTS}
                for name, data in snapshot.dump_graph(state.engine, graph, shape=reshaped).items():
                    graphs[graph][name] = self._part(data, stored.get(name), chunks)
        contents = _Contents(state.progress, snapshot.dump_head(state.engine), graphs)
        return contents, FORMAT.seal(msgspec.msgpack.encode(self._cut(msgspec.msgpack.encode(contents), chunks)))

    def _part(self, data: bytes, before: bytes | _Large | None, chunks: dict[bytes, bytes]) -> bytes | _Large:
        if len(data) < _OWN_CHUNKS_FROM:
            return data
        digest = hashlib.sha256(data).digest()
        return (
            before
            if isinstance(before, _Large) and before.digest == digest
            else _Large(digest, self._cut(data, chunks))
        )

    def _cut(self, data: bytes, chunks: dict[bytes, bytes]) -> list[bytes]:
        data, keys = zlib.compress(data, 1), []
        for start in range(0, len(data), CHUNK_BYTES):
            keys.append(key := b"%s%d" % (self._stem, next(self._serial)))
            chunks[key] = data[start : start + CHUNK_BYTES]
        return keys

    async def _put(self, records: dict[bytes, bytes]) -> None:
        await self._write(list(records.items()))
        self._known |= records
        self._table.update(records)

    async def _delete(self, keys: set[bytes]) -> None:
        await self._write([(key, None) for key in sorted(keys)])
        for key in keys:
            del self._known[key]
            self._table.pop(key, None)
