"""Checkpoints of a journal partition's state, in a compacted changelog topic.

A checkpoint is some immutable chunks, and a head that lists them and is written last. Their keys
are PARTITION/WRITER/NUMBER and PARTITION/WRITER/head. WRITER is a random name that a worker takes
each time it is assigned the partition.

A worker that has lost the partition may still write. So a writer relies only on its own chunks.
It deletes only its own keys and those that it found at its start, and only once its new head is
stored. The changelog therefore always holds a complete checkpoint, and any complete checkpoint is
a valid place from which to go on.
"""

import asyncio
import hashlib
import io
import itertools
import re
import secrets
import zlib
from collections.abc import (
    Awaitable,
    Callable,
    Container,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
)
from functools import partial
from typing import Any, Literal, NamedTuple

import cramjam
import msgspec

from stream_app.engine import snapshot
from stream_app.engine.sections import seal_in_parts
from stream_app.errors import SnapshotError
from stream_app.events import Output
from stream_app.graph.labelled import SHAPE_PARTS
from stream_app.kafka.protocol.journal import RECORD_BYTES
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.kafka.protocol.progress import Progress, check_partitions
from stream_app.stored import Format, Part

CHUNK_BYTES = RECORD_BYTES  # before compression, which adds at most 0.4%
# A section of this many bytes gets chunks of its own, which are written again only if it changes.
_OWN_CHUNKS_FROM = 32 << 10
_KEY = re.compile(rb"([0-9]+)/[0-9a-f]+/([0-9]+|head)")
_HEAD = b"head"

ChangelogTable = MutableMapping[bytes, bytes]
# Appends keys and values to the changelog, and returns once Kafka has them. None deletes a key.
WriteChangelog = Callable[[list[tuple[bytes | None, bytes | None]]], Awaitable[object]]
Emit = Callable[[bytes, bytes], None]  # takes a record's key and value
Serialiser = Callable[[Emit], None]
# Runs a serialiser off the event loop, and returns the records that it emitted.
RunSerialiser = Callable[[Serialiser], Awaitable[dict[bytes, bytes]]]
_AddChunk = Callable[[bytes], bytes]  # emits a chunk, and returns its key
_DAMAGE = zlib.error, cramjam.DecompressionError, msgspec.DecodeError, KeyError, TypeError


def _from_1(contents: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no imports, and did not store a refused event's graph.

    The snapshots inside a checkpoint have migrations of their own.
    """
    progress = contents["progress"]
    refused = [[*origin, None] for origin in progress["refused"]]
    added = {"refused": refused, "left_out": [], "arriving": None}
    return contents | {"progress": progress | added}


def _from_2(contents: dict[str, Any]) -> dict[str, Any]:
    """Every field that version 3 adds has a default."""
    return contents


# A release that changes what learners answer must raise this version. That is how its
# checkpoints win over those of an older worker.
FORMAT = Format("checkpoint", b"SPINECKP", 3, {1: _from_1, 2: _from_2})


class _ChunkedSection(msgspec.Struct):
    """A large section of a graph's snapshot, in the chunks with these keys.

    With zstd, each chunk is compressed by itself. Versions 1 and 2 cut up one zlib stream.
    """

    digest: bytes
    keys: list[bytes]
    codec: Literal["zlib", "zstd"] = "zlib"


_Sections = dict[str, bytes | _ChunkedSection]


class _Contents(msgspec.Struct):
    """What the chunks that a head lists hold, compressed."""

    progress: Progress
    engine: bytes
    graphs: dict[str, _Sections]
    latest_at: dict[str, float] = {}

    def section_keys(self) -> set[bytes]:
        """The keys of the further chunks that the large sections are in."""
        keys: set[bytes] = set()
        for sections in self.graphs.values():
            for section in sections.values():
                if isinstance(section, _ChunkedSection):
                    keys.update(section.keys)
        return keys


class _Checkpoint(NamedTuple):
    version: int
    contents: _Contents

    def preference(self) -> tuple[int, int, int]:
        """The newest format wins, then the furthest offset, then the most refused events.

        Going back to an older release's state would change answers under the same `revision`.
        """
        progress = self.contents.progress
        return self.version, progress.offset, len(progress.refused)


async def in_thread(serialise: Serialiser) -> dict[bytes, bytes]:
    """Serialise the state itself, which must stand still meanwhile."""
    records: dict[bytes, bytes] = {}
    await asyncio.to_thread(serialise, records.__setitem__)
    return records


class Checkpoints:
    """Loads and commits one partition's checkpoints, for as long as a worker has the partition.

    `table` holds the changelog's live records, and is kept in step with what is written.
    """

    def __init__(
        self, number: int, partitions: int, table: ChangelogTable, write: WriteChangelog
    ) -> None:
        self._number = number
        self._partitions = partitions
        self._table = table
        self._write = write
        self._key_prefix = f"{number}/{secrets.token_hex(8)}/".encode()
        self._head_key = self._key_prefix + _HEAD
        self._next_chunk = 0
        # The records that this writer found at its start or wrote since. It may delete no others.
        self._known = {key: value for key, value in table.items() if partition_in(key) == number}
        # Each graph's sections and `shape` at this writer's last commit.
        self._committed_sections: dict[str, _Sections] = {}
        self._committed_shapes: dict[str, int] = {}
        # The changed graphs of a commit that is under way, or that failed.
        self._uncommitted: set[str] = set()

    def load(self) -> PartitionState:
        """The checkpoint that this writer found, or its last commit. Raises `SnapshotError`."""
        return load(self._number, self._partitions, self._known)

    def has_older_format(self) -> bool:
        """Whether this writer found a checkpoint of an earlier release, and has not replaced it."""
        versions = [FORMAT.open(head)[0] for head in _heads(self._known)]
        return any(version < FORMAT.version for version in versions)

    async def commit(
        self,
        state: PartitionState,
        publish: Callable[[list[Output]], Awaitable[None]],
        run: RunSerialiser = in_thread,
    ) -> None:
        """Store a state that has nothing pending, and whose outputs Kafka has acknowledged.

        Each step waits for Kafka. After a crash at any point, the next worker loads either this
        checkpoint or the one before, and applies the journal from there.

        Only `run` reads the state after step 1. So if that works on a copy, the state may go on
        as soon as the copy is taken. One commit must end before the next begins.
        """
        # Step 1. Publish the counts that are still owed. A worker that starts from this
        # checkpoint will not see the labels behind them.
        await publish(state.counts())

        # Step 2. Serialise the state. Large sections that have not changed keep their chunks.
        self._uncommitted |= state.changed
        state.changed.clear()
        shapes = {name: each.graph.shape for name, each in state.engine.graphs.items()}
        new_chunks = await run(partial(self._serialise, state))
        head = new_chunks.pop(self._head_key)
        self._next_chunk += len(new_chunks)
        checkpoint = await asyncio.to_thread(_read_checkpoint, head, self._known | new_chunks)
        assert checkpoint is not None

        # Step 3. Write the new chunks. Readers ignore them until a head lists them.
        await self._put(new_chunks)

        # Step 4. Write the head. This one record commits the state and its offsets together.
        await self._put({self._head_key: head})
        self._committed_sections = checkpoint.contents.graphs
        self._committed_shapes = shapes
        self._uncommitted.clear()

        # Step 5. Delete the earlier heads, and the chunks that only they needed.
        needed = {self._head_key, *new_chunks, *checkpoint.contents.section_keys()}
        await self._delete(self._known.keys() - needed)

    def _serialise(self, state: PartitionState, emit: Emit) -> None:
        """Emit the new chunks and the head. This changes nothing, so it can run on a copy."""
        numbers = itertools.count(self._next_chunk)

        def add_chunk(chunk: bytes) -> bytes:
            key = self._key_prefix + str(next(numbers)).encode()
            emit(key, chunk)
            return key

        graphs = {name: self._sections_of(state, name, add_chunk) for name in state.engine.graphs}
        latest_at = {name: state.latest_at[name] for name in graphs if name in state.latest_at}
        contents = _Contents(state.progress, snapshot.dump_head(state.engine), graphs, latest_at)
        compressed = zlib.compress(msgspec.msgpack.encode(contents), 1)
        keys = [add_chunk(block) for block in _blocks([compressed])]
        emit(self._head_key, FORMAT.seal(msgspec.msgpack.encode(keys)))

    def _sections_of(self, state: PartitionState, graph: str, add_chunk: _AddChunk) -> _Sections:
        committed = self._committed_sections.get(graph, {})
        if committed and graph not in self._uncommitted:
            return committed
        # The vertices and edges are costly to serialise, so they are reused while they stand.
        graph_state = state.engine.graphs[graph]
        reshaped = graph_state.graph.shape != self._committed_shapes.get(graph)
        stored = {} if reshaped else {name: committed[name] for name in SHAPE_PARTS}
        for name, value in graph_state.state(shape=reshaped).items():
            stored[name] = _stored_form(seal_in_parts(value), committed.get(name), add_chunk)
        return stored

    async def _put(self, records: dict[bytes, bytes]) -> None:
        await self._write(list(records.items()))
        self._known.update(records)
        self._table.update(records)

    async def _delete(self, keys: set[bytes]) -> None:
        await self._write([(key, None) for key in sorted(keys)])
        for key in keys:
            del self._known[key]
            self._table.pop(key, None)
            await asyncio.sleep(0)  # freeing all the chunks at once would hold up the answers


def _stored_form(
    parts: list[Part], committed: bytes | _ChunkedSection | None, add_chunk: _AddChunk
) -> bytes | _ChunkedSection:
    """A small section as it is, and a large one as a reference to old or new chunks."""
    if sum(map(len, parts)) < _OWN_CHUNKS_FROM:
        return b"".join(parts)
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    if isinstance(committed, _ChunkedSection) and committed.digest == hasher.digest():
        return committed
    keys = [add_chunk(bytes(cramjam.zstd.compress(block, level=1))) for block in _blocks(parts)]
    return _ChunkedSection(hasher.digest(), keys, "zstd")


def _blocks(parts: Iterable[Part]) -> Iterator[bytes]:
    """The bytes of some parts, cut anew so that each block but the last has `CHUNK_BYTES`."""
    block = bytearray()
    for part in parts:
        rest = memoryview(part)
        while rest:
            room = CHUNK_BYTES - len(block)
            block += rest[:room]
            rest = rest[room:]
            if len(block) == CHUNK_BYTES:
                yield bytes(block)
                block.clear()
    if block:
        yield bytes(block)


def partition_in(key: bytes | None) -> int:
    """The journal partition that a key of the changelog belongs to. Raises `SnapshotError`."""
    match = _KEY.fullmatch(key or b"")
    if not match:
        raise SnapshotError(
            f"the changelog holds the key {key!r:.80}, so it is damaged or from a newer release"
        )
    return int(match[1])


def load(
    number: int,
    partitions: int | None,
    table: Mapping[bytes, bytes],
    only: Container[str] | None = None,
) -> PartitionState:
    """The best complete checkpoint among one partition's live records, or else the empty state.

    If `only` is given, other graphs are not loaded. Raises `SnapshotError`.
    """
    if not _heads(table):
        return PartitionState.empty(number, partitions, only)
    try:
        contents = _best_checkpoint(table).contents
        graphs = {
            graph: {name: _read_section(section, table) for name, section in sections.items()}
            for graph, sections in contents.graphs.items()
            if only is None or graph in only
        }
        engine = snapshot.assemble(contents.engine, graphs)
    except (SnapshotError, *_DAMAGE) as error:
        is_explained = isinstance(error, SnapshotError)
        reason = str(error) if is_explained else f"the checkpoint is damaged ({error})"
        raise SnapshotError(
            f"changelog partition {number}: {reason}. It is left as it is"
        ) from error
    check_partitions(contents.progress.partitions, partitions)
    state = PartitionState(number, engine, contents.progress, only)
    state.latest_at = contents.latest_at
    return state


def _heads(table: Mapping[bytes, bytes]) -> list[bytes]:
    return [value for key, value in table.items() if key.endswith(_HEAD)]


def _best_checkpoint(table: Mapping[bytes, bytes]) -> _Checkpoint:
    found = [_read_checkpoint(head, table) for head in _heads(table)]
    complete = [checkpoint for checkpoint in found if checkpoint is not None]
    if not complete:
        raise SnapshotError("the checkpoint is damaged: some of its chunks are missing")
    return max(complete, key=_Checkpoint.preference)


def _read_checkpoint(head: bytes, table: Mapping[bytes, bytes]) -> _Checkpoint | None:
    """The checkpoint that a head stands for, or None if any of its chunks is missing."""
    version, body = FORMAT.open(head)
    keys = msgspec.msgpack.decode(body, type=list[bytes])
    if not set(keys) <= table.keys():
        return None
    stored = msgspec.msgpack.decode(_inflate(keys, table))
    contents = msgspec.convert(FORMAT.migrated(stored, version), _Contents)
    if not contents.section_keys() <= table.keys():
        return None
    return _Checkpoint(version, contents)


def _read_section(section: bytes | _ChunkedSection, table: Mapping[bytes, bytes]) -> bytes:
    if isinstance(section, bytes):
        return section
    if section.codec == "zlib":
        return _inflate(section.keys, table)
    data = io.BytesIO()
    for key in section.keys:
        data.write(cramjam.zstd.decompress(table[key]))
    return data.getvalue()


def _inflate(keys: list[bytes], table: Mapping[bytes, bytes]) -> bytes:
    """What some chunks hold that were cut from one zlib stream."""
    return zlib.decompress(b"".join(table[key] for key in keys))
