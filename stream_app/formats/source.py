"""Open an input file, compressed or not, as bytes or as numbered lines."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

from stream_app.errors import InputError

File = str | os.PathLike[str]
Say = Callable[[str], None]

MAX_LINE = 1 << 24
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8 (in a spreadsheet, as CSV UTF-8)"

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_TEXT = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet"), "save it as CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".zst"), "unpack it first"),
}


def name_of(path: File) -> str:
    """What messages call a file."""
    return "standard input" if path == "-" else str(path)


def extension(path: File) -> str:
    """The file's extension in lower case, leaving out that of its compression.

    >>> extension("roads.GR.xz")
    '.gr'
    """
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


@contextmanager
def open_bytes(path: File) -> Iterator[BinaryIO]:
    """Open a file, decompressing it as its extension says. `-` is standard input."""
    if advice := _NOT_TEXT.get(extension(path)):
        raise InputError(f"{path}: {extension(path)} files are not read; {advice}")
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with nullcontext(sys.stdin.buffer) if path == "-" else opener(path, "rb") as stream:
        try:
            yield stream
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            if opener is open:
                raise
            raise InputError(f"{path}: cannot be decompressed ({error}); is it damaged or misnamed?") from error


def compressed(stream: BinaryIO, path: File) -> AbstractContextManager[BinaryIO]:
    """Wrap an output stream in the compression that its extension promises, so that `open_bytes` can read it."""
    suffix = Path(path).suffix.lower()
    if suffix == ".gz":  # `gzip.open` would record the time and a temporary name
        return cast(BinaryIO, gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
    return _OPENERS[suffix](stream, "wb") if suffix in _OPENERS else nullcontext(stream)


def raw_lines(path: File, most: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. Bytes that are not UTF-8 come through as surrogate escapes."""
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
        try:
            number = 0
            while line := text.readline(most):
                number += 1
                if len(line) == most:
                    raise InputError(f"{name_of(path)} line {number}: over the limit of {most:,} characters a line")
                yield number, line
        finally:
            if not text.closed:
                text.detach()  # or it would close standard input


def text_lines(path: File, most: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """Yield each line with its number and its ending, and refuse the first that is not UTF-8 text."""
    for number, line in raw_lines(path, most):
        if not line.isascii():
            try:
                line.encode()
            except UnicodeEncodeError:
                raise InputError(f"{name_of(path)} line {number}: {NOT_UTF8}") from None
            line = line.removeprefix("\ufeff")  # joined files have a byte-order mark at each joint
        if "\0" in line:
            raise InputError(f"{name_of(path)} line {number}: found a NUL character, so {NOT_UTF8}")
        yield number, line
