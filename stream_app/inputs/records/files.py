"""Read records from files: JSON Lines, dumps from kcat, and Avro container files.

They are mapped and merged as a worker would do it, if it found them all waiting in their topics.
"""

import heapq
import json
import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from stream_app.errors import InputError, brief
from stream_app.inputs.files.source import (
    NOT_UTF8,
    UTF16_MARKS,
    Say,
    extension,
    name_of,
    open_bytes,
    raw_lines,
)
from stream_app.inputs.records.avro import read_container
from stream_app.inputs.records.expressions import SourceRecord
from stream_app.inputs.records.framing import id_in_headers, prefix_size
from stream_app.inputs.records.mapper import Mapped, Mapper
from stream_app.inputs.records.mapping import Mapping

MAX_PARTITIONS = 200
_CHUNK_BYTES = 1 << 15  # of the records that are spooled together
_AVRO_MAGIC = b"Obj\1"
_DECODED_BY_KCAT = re.compile(rb'.*[^\\]"(key|value)_schema_id": ?\d')

_LocatedRecord = tuple[int, str, SourceRecord]  # its partition, where it is, and the record


class RecordOutcome(NamedTuple):
    """What came of the record at `where`, for one graph."""

    graph: str
    where: str
    mapped: Mapped


def outcomes(
    mapping: Mapping, files: Sequence[tuple[str, str]], say: Say, most: int | None = None
) -> Iterator[RecordOutcome]:
    """Map the records of `files`, which are pairs of (topic, path), and merge them by time.

    With `most`, only the first so many records of each topic are read. Warnings about the mapping
    come at the end.
    """
    topics = dict.fromkeys(source.topic for source in mapping.sources)
    for topic, path in files:
        if path != "-":
            Path(path).stat()  # a missing file should be named before any work is done
        if topic not in topics:
            raise InputError(
                f"the mapping has no source with the topic {brief(topic)}; "
                f"it has {', '.join(topics)}"
            )
    return _outcomes(mapping, files, say, most)


def _outcomes(
    mapping: Mapping, files: Sequence[tuple[str, str]], say: Say, most: int | None
) -> Iterator[RecordOutcome]:
    formats = {source.topic: source.format for source in mapping.sources}
    with TemporaryDirectory(prefix="spinestream-") as folder:
        partitions = {}
        for number, topic in enumerate(formats):
            records: Iterator[_LocatedRecord] = chain.from_iterable(
                _records(topic, path) for name, path in files if name == topic
            )
            if formats[topic] == "avro" and mapping.registry is None:
                records = _refusing_avro(records)
            partitions[topic] = _spool(islice(records, most), Path(folder, str(number)))
        mappers = [
            (graph, topic, Mapper(sources, mapping.registry))
            for graph, sources_by_topic in mapping.by_graph().items()
            for topic, sources in sources_by_topic.items()
        ]
        streams = [
            _mapped(graph, mapper, path)
            for graph, topic, mapper in mappers
            for path in partitions[topic]
        ]
        yield from heapq.merge(*streams, key=attrgetter("mapped.time"))
    for _, _, mapper in mappers:
        for message in mapper.warnings.messages():
            say(f"warning: {message}")


def _refusing_avro(records: Iterator[_LocatedRecord]) -> Iterator[_LocatedRecord]:
    """Pass on records, up to the first that only a registry could read."""
    for partition, where, record in records:
        has_prefix = isinstance(record.value, bytes) and prefix_size(record.value) > 0
        if not record.is_json and (has_prefix or id_in_headers("value", record.headers)):
            raise InputError(f"{where} is Avro, which needs --schema-registry URL")
        yield partition, where, record


class _SpoolFile:
    """Pickles one partition's records in chunks, which is several times as fast as singly."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._chunk: list[tuple[str, SourceRecord]] = []
        self._size = 0

    def add(self, where: str, record: SourceRecord) -> None:
        self._chunk.append((where, record))
        # The size of anything but a bare line is not known, and may be large.
        if record.is_json and isinstance(record.value, bytes):
            self._size += len(record.value)
        else:
            self._size += _CHUNK_BYTES
        if self._size >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        pickle.dump(self._chunk, self.file)
        self._chunk = []
        self._size = 0


def _spool(records: Iterator[_LocatedRecord], stem: Path) -> list[Path]:
    """Sort records into a file for each partition.

    The merge reads those side by side, and once for each graph.
    """
    spools: dict[int, _SpoolFile] = {}
    with ExitStack() as stack:
        for partition, where, record in records:
            if partition not in spools:
                if len(spools) == MAX_PARTITIONS:
                    raise InputError(
                        f"{where}: a topic's files may have at most {MAX_PARTITIONS} partitions"
                    )
                path = Path(f"{stem}-{len(spools)}")
                spools[partition] = _SpoolFile(stack.enter_context(path.open("wb")))
            spools[partition].add(where, record)
        for spool in spools.values():
            spool.flush()
    return [Path(spools[partition].file.name) for partition in sorted(spools)]


def _mapped(graph: str, mapper: Mapper, path: Path) -> Iterator[RecordOutcome]:
    """Map the records in one of the files that `_spool` wrote."""
    with path.open("rb") as file, suppress(EOFError):
        while True:
            for where, record in pickle.load(file):
                yield RecordOutcome(graph, where, mapper.fetch_and_map(record))


def _records(topic: str, path: str) -> Iterator[_LocatedRecord]:
    name = name_of(path)
    if extension(path) == ".avro":
        with open_bytes(path) as file:
            for number, value in enumerate(read_container(file, name), 1):
                yield 0, f"{name} record {number}", SourceRecord(value)
        return
    for number, line in raw_lines(path):
        if number == 1 and line.startswith(UTF16_MARKS):
            raise InputError(f"{name} line 1: {NOT_UTF8}")
        data = line.lstrip("\ufeff").strip(" \t\r\n").encode(errors="surrogateescape")
        if number == 1 and (data in (b"[", b"{") or data.startswith(_AVRO_MAGIC)):
            raise InputError(
                f"{name} must have one JSON record on each line (see `jq -c`), "
                "or a name that ends in .avro"
            )
        from_kcat = _kcat_record(topic, data)
        if from_kcat:
            yield from_kcat
        elif data:
            record = SourceRecord(None if data == b"null" else data, is_json=True)
            yield 0, f"{name} line {number}", record


def _kcat_record(topic: str, line: bytes) -> _LocatedRecord | None:
    """Read a line of `kcat -C -J`, if it is one.

    kcat copies bytes as they are, and puts the headers' names and values in one flat list.
    """
    if b'"tstype"' not in line:
        return None
    if _DECODED_BY_KCAT.match(line):
        raise InputError(
            f"kcat has decoded the Avro of {topic}, which loses the types of its fields; "
            "dump it without -s and -r, and pass --schema-registry URL"
        )
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        match json.loads(line.decode(errors="surrogateescape")):
            case {
                "partition": int(partition),
                "offset": int(offset),
                "ts": int(stamp),
                "payload": value,
                **rest,
            }:
                flat_headers: Any = rest.get("headers") or []
                key: Any = rest.get("key")
                headers = [
                    (str(name), _bytes(text))
                    for name, text in zip(flat_headers[::2], flat_headers[1::2], strict=True)
                ]
                record = SourceRecord(_bytes(value), _bytes(key), headers, stamp)
                return partition, f"{topic} partition {partition} offset {offset}", record
    return None


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="surrogateescape")
