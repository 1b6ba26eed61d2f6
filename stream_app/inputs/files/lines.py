"""Read UTF-8 text in blocks of lines, with no Python object for a line."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError
from stream_app.inputs.files.arrow import cut
from stream_app.inputs.files.source import MAX_LINE, NOT_UTF8, File, name_of, open_bytes

BLOCK = 1 << 21  # bytes


class Lines(NamedTuple):
    """Lines with their endings, the number of the first, and the bytes that they were cut from."""

    first: int
    texts: pa.Array
    data: bytes


def line_blocks(path: File) -> Iterator[Lines]:
    """Yield a file's lines in blocks. A line may end in LF, CR LF or CR.

    Raises `InputError` at the first line that is too long or is not UTF-8 text.
    """
    with open_bytes(path, held=True) as stream:
        first = 1
        rest = b""
        more = True
        while more:
            data = rest + stream.read(BLOCK)
            more = len(data) > len(rest)
            offsets = _line_starts(data, more)
            texts = cut(data, offsets)
            fault = _fault(data, offsets)
            if fault:
                offset, reason = fault
                line = first + np.searchsorted(offsets, offset, "right") - 1
                raise InputError(f"{name_of(path)} line {line}: {reason}")
            if "\ufeff".encode() in data:  # joined files have a byte-order mark at each joint
                texts = pc.replace_substring_regex(texts, "^\ufeff+", "")
            if len(texts):
                yield Lines(first, texts, data)
            first += len(texts)
            rest = data[offsets[-1] :]


def text_lines(path: File) -> Iterator[tuple[int, str]]:
    """Yield each line, with its number and its ending."""
    for block in line_blocks(path):
        yield from enumerate(block.texts.to_pylist(), block.first)


def whole_text(path: File) -> str:
    """All of a file whose lines do not matter, and so may be of any length."""
    with open_bytes(path, held=True) as stream:
        data = stream.read()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name_of(path)} line {line}: {NOT_UTF8}") from None


def _line_starts(data: bytes, more: bool) -> np.ndarray:
    """Where each whole line starts, and then where the rest does."""
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    ends[-1:] |= not more  # the file's last line needs no ending
    return np.concatenate(([0], np.flatnonzero(ends) + 1))


def _fault(data: bytes, offsets: np.ndarray) -> tuple[int, str] | None:
    """Where the data is unusable, and why."""
    if not data.isascii():
        try:
            data[: offsets[-1]].decode()
        except UnicodeDecodeError as error:
            return error.start, NOT_UTF8
    at = data.find(0)
    if at >= 0:
        return at, f"found a NUL character, so {NOT_UTF8}"
    if len(data) >= MAX_LINE:
        sizes = np.diff(offsets, append=len(data))
        if sizes.max() >= MAX_LINE:
            return offsets[sizes.argmax()], f"over the limit of {MAX_LINE:,} bytes a line"
    return None
