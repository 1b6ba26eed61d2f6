"""A ledger in a changelog-backed table.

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
from collections.abc import Awaitable, Callable, MutableMapping

import msgspec

from stream_app.engine import Engine, snapshot
from stream_app.errors import SnapshotError
from stream_app.kafka.journal import RECORD_BYTES
from stream_app.kafka.worker.ledger import Ledger, Progress, check_partitions
from stream_app.kafka.worker.sender import Records
from stream_app.stored import Format

FORMAT = Format("checkpoint", b"SPINECKP", 1)
CHUNK_BYTES = RECORD_BYTES
_OWN_CHUNKS_FROM = 32 << 10  # bytes; a section this large is written again only if it has changed
_KEY = re.compile(rb"([0-9]+)/[0-9a-f]+/([0-9]+|head)")

Table = MutableMapping[bytes, bytes]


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


class Checkpoints:
    """One writer's view of one partition. `write` appends records to the changelog and waits for Kafka."""

    def __init__(self, number: int, partitions: int, table: Table, write: Callable[[Records], Awaitable[None]]) -> None:
        self._number, self._partitions, self._table, self._write = number, partitions, table, write
        self._stem = f"{number}/{secrets.token_hex(8)}/".encode()
        self._serial = itertools.count()
        self._known = {key: value for key, value in table.items() if partition_in(key) == number}
        self._graphs: dict[str, dict[str, bytes | _Large]] = {}  # as this writer last stored them

    def load(self) -> Ledger:
        """The latest whole checkpoint, or an empty ledger if there has been none. Raises `SnapshotError`."""
        try:
            heads = [self._contents(value) for key, value in self._known.items() if key.endswith(b"head")]
            if not heads:
                return Ledger(self._number, Engine(), Progress(self._partitions))
            if not (whole := [head for head in heads if head and head.keys() <= self._known.keys()]):
                raise SnapshotError("the checkpoint is damaged: some of its chunks are missing")
            latest = max(whole, key=lambda head: head.progress.offset)
            graphs = {
                graph: {name: self._joined(part.keys) if isinstance(part, _Large) else part for name, part in parts}
                for graph, parts in ((graph, sections.items()) for graph, sections in latest.graphs.items())
            }
            engine = snapshot.assemble(latest.engine, graphs)
        except (SnapshotError, zlib.error, msgspec.DecodeError) as error:
            reason = error if isinstance(error, SnapshotError) else f"the checkpoint is damaged ({error})"
            raise SnapshotError(f"changelog partition {self._number}: {reason}. It is left as it is") from error
        check_partitions(latest.progress.partitions, self._partitions)
        return Ledger(self._number, engine, latest.progress)

    async def save(self, ledger: Ledger) -> None:
        """Store a ledger that has nothing pending and whose outputs are all acknowledged."""
        chunks: dict[bytes, bytes] = {}
        contents, head = await asyncio.to_thread(self._dump, ledger, chunks)
        await self._put(chunks)
        await self._put({self._stem + b"head": head})
        self._graphs = contents.graphs
        ledger.changed.clear()
        await self._delete(self._known.keys() - contents.keys() - chunks.keys() - {self._stem + b"head"})

    def _dump(self, ledger: Ledger, chunks: dict[bytes, bytes]) -> tuple[_Contents, bytes]:
        """The contents and the head. The chunks that must be written are added to `chunks`."""
        graphs = {}
        for graph in ledger.engine.graphs:
            stored = graphs[graph] = dict(self._graphs.get(graph, {}))
            if graph in ledger.changed or not stored:
                sections = snapshot.dump_graph(ledger.engine, graph)
                graphs[graph] = {name: self._part(data, stored.get(name), chunks) for name, data in sections.items()}
        contents = _Contents(ledger.progress, snapshot.dump_head(ledger.engine), graphs)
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

    def _contents(self, head: bytes) -> _Contents | None:
        keys = msgspec.msgpack.decode(FORMAT.open(head)[1], type=list[bytes])
        if not self._known.keys() >= set(keys):
            return None
        return msgspec.msgpack.decode(self._joined(keys), type=_Contents)

    def _joined(self, keys: list[bytes]) -> bytes:
        return zlib.decompress(b"".join(self._known[key] for key in keys))

    async def _put(self, records: dict[bytes, bytes]) -> None:
        await self._write(list(records.items()))
        self._known |= records
        self._table.update(records)

    async def _delete(self, keys: set[bytes]) -> None:
        await self._write([(key, None) for key in sorted(keys)])
        for key in keys:
            del self._known[key]
            self._table.pop(key, None)
