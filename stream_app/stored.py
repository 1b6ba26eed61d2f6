"""The envelope of everything that is stored: eight magic bytes, a two-byte version, a CRC-32 of the rest, the rest.

A checksum shows accidents only, and compiled loops trust their arrays. So whatever restores a state holds each part of
it to `require`, `number` or `array`.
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


class Format(NamedTuple):
    """A stored format. `name` is what messages call one of its kind.

    `migrations[v]` turns what version v holds into what version v + 1 does. Every released version has one.
    """

    name: str
    magic: bytes
    version: int
    migrations: Mapping[int, Callable[[Any], Any]] = {}

    def seal(self, body: bytes) -> bytes:
        return _HEADER.pack(self.magic, self.version, zlib.crc32(body)) + body

    def open(self, data: bytes) -> tuple[int, memoryview]:
        """The version and the body that were sealed. Raises `SnapshotError`."""
        if len(data) < _HEADER.size or not data.startswith(self.magic):
            raise SnapshotError(f"this is not a spinestream {self.name}, or it is damaged")
        _, version, checksum = _HEADER.unpack_from(data)
        if version != self.version and version not in self.migrations:
            raise SnapshotError(
                f"the {self.name} has format {version}, and this release reads up to {self.version}; "
                "use a newer release"
            )
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise SnapshotError(f"the {self.name} is damaged: its checksum does not match")
        return version, body

    def migrated(self, content: Any, version: int) -> Any:
        """What an earlier version held, as today's would hold it."""
        for step in range(version, self.version):
            content = self.migrations[step](content)
        return content


def require(sound: object, what: str) -> None:
    """Raise `SnapshotError` unless a part of a stored state is sound."""
    if not sound:
        raise SnapshotError(f"the saved state is damaged, in {what}")


def number(value: Any, kind: type[_Number], what: str, least: float = 0, most: float = 2**62) -> _Number:
    """A stored int or float, which must lie between two bounds."""
    require(type(value) in (kind, int) and least <= value <= most, what)
    return kind(value)


def array(
    value: Any, dtype: "DTypeLike", shape: tuple[int | None, ...], what: str, least: float = -inf, most: float = inf
) -> "NDArray[Any]":
    """A stored array, which must have this type and shape (None is any length), and finite entries between bounds."""
    import numpy as np

    require(isinstance(value, np.ndarray) and value.dtype == dtype and value.ndim == len(shape), what)
    require(all(wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True)), what)
    if value.size:
        low, high = value.min(), value.max()
        require(least <= low and high <= most and -inf < low and high < inf, what)
    return value
