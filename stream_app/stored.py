"""The envelope of everything that is stored: eight magic bytes, a two-byte version, a CRC-32 of the rest, the rest."""

import struct
import zlib
from typing import NamedTuple

from stream_app.errors import SnapshotError

_HEADER = struct.Struct(">8sHI")


class Format(NamedTuple):
    """A stored format. `name` is what messages call one of its kind."""

    name: str
    magic: bytes
    version: int

    def seal(self, body: bytes) -> bytes:
        return _HEADER.pack(self.magic, self.version, zlib.crc32(body)) + body

    def open(self, data: bytes) -> memoryview:
        """The body that was sealed. Raises `SnapshotError`."""
        if len(data) < _HEADER.size or not data.startswith(self.magic):
            raise SnapshotError(f"this is not a spinestream {self.name}, or it is damaged")
        _, version, checksum = _HEADER.unpack_from(data)
        if version != self.version:
            raise SnapshotError(
                f"the {self.name} has format {version}, and this release reads {self.version}; use a newer release"
            )
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise SnapshotError(f"the {self.name} is damaged: its checksum does not match")
        return body
