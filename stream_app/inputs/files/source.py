"""Open an input file, compressed or not, as bytes or as lines, and list the files of a folder."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast, overload

from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.inputs.files.columns_in_memory import Source, Sources

File = str | os.PathLike[str]
Files = File | tuple[File, ...]
Say = Callable[[str], None]  # tells the user one line of what was read, or of a warning

MAX_LINE = 1 << 24
# Data that is held in memory may expand to so many times its compressed size, or to SMALL bytes.
MAX_EXPANSION = 200
SMALL = 1 << 24
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8 (in a spreadsheet, as CSV UTF-8)"
# UTF-16's two byte-order marks, as they appear in a line from `raw_lines`.
UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")

_PIECE = 1 << 20  # how much is read at a time
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_TEXT = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save it as CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".zst"), "unpack it first"),
}


@overload
def each(files: Files | None) -> tuple[File, ...]: ...
@overload
def each(files: "Sources | None") -> "tuple[Source, ...]": ...
def each(files: "Sources | None") -> "tuple[Source, ...]":
    """No file, one or several, as a tuple."""
    if files is None:
        return ()
    return files if isinstance(files, tuple) else (files,)


def name_of(files: "Sources") -> str:
    """What messages call a file, or several."""
    return " and ".join("standard input" if path == "-" else str(path) for path in each(files))


def extension(path: File) -> str:
    """The file's extension in lower case, leaving out that of its compression.

    >>> extension("roads.GR.xz")
    '.gr'
    """
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


def parts(files: Files) -> list[File]:
    """The files, with each folder's own in the order of their names.

    Markers such as `_SUCCESS` are left out.
    """
    found: list[File] = []
    for path in each(files):
        if path != "-" and Path(path).is_dir():
            found += _files_in(path)
        else:
            found.append(path)
    return found


def _natural_sort_key(path: Path) -> str:
    """Sorts `part-2` before `part-10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path))


def _files_in(folder: File) -> list[File]:
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.stat().st_size)
    found = [
        path
        for path in paths
        if not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    found.sort(key=_natural_sort_key)
    if not found:
        raise InputError(f"{folder} is a folder with no data files in it")
    kinds = {re.sub("[0-9]", "", extension(path)): path for path in found}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise InputError(
            f"{folder}: {first.name} and {second.name} are not parts of one table; "
            "name the file to read"
        )
    return [*found]


class _LimitedDecompressor(io.RawIOBase):
    """A decompressed stream that refuses to grow out of all proportion to its file."""

    def __init__(self, path: File, packed: BinaryIO, stream: BinaryIO, held: bool) -> None:
        self._path = path
        self._packed = packed
        self._stream = stream
        self._held = held
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(min(len(buffer), _PIECE))  # type: ignore[attr-defined]
        buffer[: len(data)] = data
        self._size += len(data)
        if self._held and self._size > SMALL:
            self.check(self._size, str(self._path))
        return len(data)

    def check(self, size: int, what: str) -> None:
        if self._packed.seekable() and size > MAX_EXPANSION * self._packed.tell():
            raise InputError(
                f"{what}: expands past the limit of {MAX_EXPANSION} times its compressed size; "
                "if it is meant to, decompress it first"
            )


@contextmanager
def open_bytes(path: File, held: bool = False) -> Iterator[BinaryIO]:
    """Open a file, decompressing it as its extension says. `-` is standard input.

    `held` says that what is read stays in memory, and so limits how far the file may expand.
    """
    advice = _NOT_TEXT.get(extension(path))
    if advice:
        raise InputError(f"{path}: {extension(path)} files are not read; {advice}")
    opener = _OPENERS.get(Path(path).suffix.lower())
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as packed:
        if opener is None:
            yield packed
            return
        try:
            with opener(packed, "rb") as stream:
                yield io.BufferedReader(_LimitedDecompressor(path, packed, stream, held))
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(
                f"{path}: cannot be decompressed ({error}); is it damaged or misnamed?"
            ) from error


def compressed(stream: BinaryIO, path: File) -> AbstractContextManager[BinaryIO]:
    """Wrap an output stream in the compression that the path's extension names, if any."""
    suffix = Path(path).suffix.lower()
    if suffix == ".gz":  # `gzip.open` would record the time and a temporary name
        return cast(BinaryIO, gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
    return _OPENERS[suffix](stream, "wb") if suffix in _OPENERS else nullcontext(stream)


def raw_lines(path: File, most: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, as it arrives.

    Bytes that are not UTF-8 come through as surrogate escapes.
    """
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
        try:
            number = 0
            while line := text.readline(_PIECE):
                number += 1
                if len(line) == _PIECE:
                    line = _long_line(text, line, most, f"{name_of(path)} line {number}")
                yield number, line
        finally:
            if not text.closed:
                text.detach()  # otherwise the wrapper would close standard input


def _long_line(text: io.TextIOWrapper, start: str, most: int, where: str) -> str:
    """Read the rest of a line that is longer than one piece, up to `most` characters."""
    pieces = [start]
    raw = getattr(text.buffer, "raw", None)
    while len(pieces[-1]) == _PIECE and pieces[-1][-1] not in "\r\n":
        if len(pieces) * _PIECE >= most:
            raise InputError(f"{where}: over the limit of {most:,} characters a line")
        if isinstance(raw, _LimitedDecompressor):
            raw.check(len(pieces) * _PIECE, where)
        pieces.append(text.readline(_PIECE))
    return "".join(pieces)
