"""Records from files, mapped and merged as a worker would if it found them all waiting in their topics."""

import heapq
import json
import marshal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import msgspec

from stream_app.errors import InputError, brief
from stream_app.formats.source import NOT_UTF8, extension, name_of, open_bytes, raw_lines
from stream_app.sources.avro import contained
from stream_app.sources.expressions import Record
from stream_app.sources.mapper import Mapped, Mapper
from stream_app.sources.mapping import Mapping

MAX_PARTITIONS = 200

_Placed = tuple[int, str, Record]  # its partition, where it is, and the record


class Outcome(NamedTuple):
    """What came of the record at `where`, for one graph."""

    graph: str
    where: str
    mapped: Mapped


def outcomes(mapping: Mapping, files: Sequence[tuple[str, str]], most: int | None = None) -> Iterator[Outcome]:
    """Map the records of some pairs of a topic and a file, or the first `most` of each topic."""
    topics = dict.fromkeys(source.topic for source in mapping.sources)
    for topic, path in files:
        if path != "-":
            Path(path).stat()  # a missing file should be named before any work is done
        if topic not in topics:
            raise InputError(f"the mapping has no source with the topic {brief(topic)}; it has {', '.join(topics)}")
    return _outcomes(mapping, topics, files, most)


def _outcomes(
    mapping: Mapping, topics: Iterable[str], files: Sequence[tuple[str, str]], most: int | None
) -> Iterator[Outcome]:
    with TemporaryDirectory(prefix="spinestream-") as folder:
        partitions = {}
        for number, topic in enumerate(topics):
            records = chain.from_iterable(_records(topic, path) for name, path in files if name == topic)
            partitions[topic] = _spool(islice(records, most), Path(folder, str(number)))
        streams = [
            _mapped(graph, Mapper(sources), path)
            for graph, its_topics in mapping.by_graph().items()
            for topic, sources in its_topics.items()
            for path in partitions[topic]
        ]
        yield from heapq.merge(*streams, key=lambda outcome: outcome.mapped.time)


def _spool(records: Iterator[_Placed], stem: Path) -> list[Path]:
    """Sort records into a file for each partition. The merge reads those side by side, and once for each graph."""
    files: dict[int, BinaryIO] = {}
    with ExitStack() as stack:
        for partition, where, record in records:
            if partition not in files:
                if len(files) == MAX_PARTITIONS:
                    raise InputError(f"{where}: a topic's files may have at most {MAX_PARTITIONS} partitions")
                files[partition] = stack.enter_context(Path(f"{stem}-{len(files)}").open("wb"))
            marshal.dump((where, *record), files[partition])  # type: ignore[arg-type]
    return [Path(files[partition].name) for partition in sorted(files)]


def _mapped(graph: str, mapper: Mapper, path: Path) -> Iterator[Outcome]:
    with path.open("rb") as file, suppress(EOFError):
        while True:
            where, *record = marshal.load(file)
            yield Outcome(graph, where, mapper.map(Record(*record)))


def _records(topic: str, path: str) -> Iterator[_Placed]:
    name = name_of(path)
    if extension(path) == ".avro":
        with open_bytes(path) as file:
            for number, value in enumerate(contained(file, name), 1):
                yield 0, f"{name} record {number}", Record(msgspec.json.encode(value))
        return
    for number, line in raw_lines(path):
        if number == 1 and line.startswith(("\udcff\udcfe", "\udcfe\udcff")):
            raise InputError(f"{name} line 1: {NOT_UTF8}")
        data = line.lstrip("\ufeff").strip(" \t\r\n").encode(errors="surrogateescape")
        if number == 1 and (data in (b"[", b"{") or data.startswith(b"Obj\1")):
            raise InputError(
                f"{name} must have one JSON record on each line (see `jq -c`), or a name that ends in .avro"
            )
        if dumped := _dumped(topic, data):
            yield dumped
        elif data:
            yield 0, f"{name} line {number}", Record(None if data == b"null" else data)


def _dumped(topic: str, line: bytes) -> _Placed | None:
    """Read a line of `kcat -C -J`, if it is one. That copies bytes as they are, and lists headers' names and values."""
    if b'"tstype"' not in line:
        return None
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        match json.loads(line.decode(errors="surrogateescape")):
            case {"partition": int(partition), "offset": int(offset), "ts": int(stamp), "payload": value, **rest}:
                listed: Any = rest.get("headers") or []
                key: Any = rest.get("key")
                headers = [(str(name), _bytes(text)) for name, text in zip(listed[::2], listed[1::2], strict=True)]
                record = Record(_bytes(value), _bytes(key), headers, stamp)
                return partition, f"{topic} partition {partition} offset {offset}", record
    return None


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="surrogateescape")
