"""Convert between Arrow arrays, numpy arrays and lists.

pyarrow's own conversions load pandas if it is installed, which takes a third of a second.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.graph.arrays import Ints

TEXT = pa.large_string()


def to_numpy(values: pa.Array) -> np.ndarray:
    """Numbers or booleans, none of them null. The result must not be written to."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(bool)
    if pa.types.is_floating(values.type):
        kind = "f"
    elif pa.types.is_signed_integer(values.type):
        kind = "i"
    else:
        kind = "u"
    size = values.type.bit_width // 8
    data = values.buffers()[1] or b""
    return np.frombuffer(data, f"{kind}{size}", count=len(values), offset=values.offset * size)


def cut(data: bytes, offsets: np.ndarray) -> pa.Array:
    """The texts between some offsets into UTF-8 data, which is not copied or checked."""
    return pa.Array.from_buffers(
        TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    )


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return cut(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def taken(values: pa.Array, which: np.ndarray) -> pa.Array:
    """The values at some positions, or under a mask."""
    at = np.flatnonzero(which) if which.dtype == bool else np.ascontiguousarray(which, np.int64)
    return values.take(pa.Array.from_buffers(pa.int64(), len(at), [None, pa.py_buffer(at)]))


def joined(parts: list[pa.Array]) -> pa.Array:
    return parts[0] if len(parts) == 1 else pa.concat_arrays([from_texts([]), *parts])


def lengths(cells: pa.Array) -> np.ndarray:
    """Each text's length in bytes."""
    return to_numpy(pc.binary_length(cells))


def matching(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which texts hold a match of a regular expression."""
    return to_numpy(pc.match_substring_regex(cells, pattern))


def among(cells: pa.Array, texts: Sequence[str]) -> np.ndarray:
    """Which cells equal one of the texts."""
    return to_numpy(pc.is_in(cells, from_texts(texts)))


def coded(cells: pa.Array) -> tuple[Ints, list[str]]:
    """Dictionary-encode texts: each one's code, and the distinct texts in order of appearance.

    >>> codes, distinct = coded(from_texts(["b", "a", "b"]))
    >>> codes.tolist(), distinct
    ([0, 1, 0], ['b', 'a'])
    """
    encoded = cells.dictionary_encode()
    return to_numpy(encoded.indices), encoded.dictionary.to_pylist()
