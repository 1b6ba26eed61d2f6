"""The envelope around everything that is stored, and the checks on a state that is restored.

An envelope is eight magic bytes, a two-byte version, a CRC-32 of the body, and then the body.

A checksum detects accidents only, and compiled loops do not check their indices. So code that
restores a state passes each part of it through `require`, `number` or `array`. Their argument
`what` names that part in the error.
"""

import struct
import zlib
from collections.abc import Callable, Mapping
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from stream_app.errors import SnapshotError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_HEADER = struct.Struct(">8sHI")
_Number = TypeVar("_Number", int, float)

Part = bytes | memoryview  # of data that is too large to be worth joining


class Format(NamedTuple):
    """A stored format. `name` is what error messages call it, such as "checkpoint".

    `migrations[v]` turns the content of version v into that of version v + 1. Every earlier
    version that was released has one.

    >>> note = Format("note", b"SPINENOT", version=1)
    >>> version, body = note.open(note.seal(b"hello"))
    >>> version, bytes(body)
    (1, b'hello')
    """

    name: str
    magic: bytes
    version: int
    migrations: Mapping[int, Callable[[Any], Any]] = {}

    def seal(self, body: bytes) -> bytes:
        """Put a body in an envelope of the current version."""
        return b"".join(self.seal_parts([body]))

    def seal_parts(self, body: list[Part]) -> list[Part]:
        """The same for a body in parts, none of which is copied."""
        checksum = 0
        for part in body:
            checksum = zlib.crc32(part, checksum)
        return [_HEADER.pack(self.magic, self.version, checksum), *body]

    def open(self, data: bytes) -> tuple[int, memoryview]:
        """The version and the body that were sealed. Raises `SnapshotError`."""
        if len(data) < _HEADER.size or not data.startswith(self.magic):
            raise SnapshotError(f"this is not a spinestream {self.name}, or it is damaged")
        _, version, checksum = _HEADER.unpack_from(data)
        if version != self.version and version not in self.migrations:
            raise SnapshotError(
                f"the {self.name} has format {version}, "
                f"and this release reads up to {self.version}; "
                "use a newer release"
            )
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise SnapshotError(f"the {self.name} is damaged: its checksum does not match")
        return version, body

    def migrated(self, content: Any, version: int) -> Any:
        """Bring the content of an earlier version up to the current one."""
        for step in range(version, self.version):
            content = self.migrations[step](content)
        return content


def require(sound: object, what: str) -> None:
    """Raise `SnapshotError` unless a part of a stored state is sound."""
    if not sound:
        raise SnapshotError(f"the saved state is damaged, in {what}")


def number(
    value: Any, kind: type[_Number], what: str, least: float = 0, most: float = 2**62
) -> _Number:
    """A stored int or float, which must lie between two bounds."""
    require(type(value) in (kind, int) and least <= value <= most, what)
    return kind(value)


def array(
    value: Any,
    dtype: "DTypeLike",
    shape: tuple[int | None, ...],
    what: str,
    least: float = -inf,
    most: float = inf,
) -> "NDArray[Any]":
    """A stored array, which must have this type and shape, and finite entries between two bounds.

    None in `shape` allows any length.
    """
    import numpy as np  # loaded late, so that commands start quickly

    require(isinstance(value, np.ndarray), what)
    require(value.dtype == dtype and value.ndim == len(shape), what)
    for wanted_length, length in zip(shape, value.shape, strict=True):
        require(wanted_length in (None, length), what)
    if value.size:
        smallest = value.min()
        largest = value.max()
        require(-inf < smallest and largest < inf, what)
        require(least <= smallest and largest <= most, what)
    return value
