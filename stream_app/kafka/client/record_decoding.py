"""Make aiokafka read a record whose header name is not UTF-8.

A broker accepts such a record. aiokafka's compiled decoder raises `UnicodeDecodeError` on it, and
so never gets past it. Here its batch is read again by aiokafka's slower decoder in Python, with
U+FFFD in place of the bad bytes. All other batches go through the compiled one.
"""

import struct
from collections.abc import Iterator
from typing import Any

from aiokafka import ConsumerRecord
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_BATCH_PREFIX = struct.Struct(">qi")  # a batch's first offset, and the length of all that follows


def tolerate_header_names() -> None:
    """Patch every aiokafka consumer in this process. It has no such setting for a single one."""
    fetcher.MemoryRecords = _Batches
    fetcher.PartitionRecords = _TolerantRecords


class _TolerantRecords(PartitionRecords):
    """The records that one fetch got from one partition."""

    _records: "_Batches"

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        while True:
            try:
                yield from super()._unpack_records()
                return
            except UnicodeDecodeError:
                # aiokafka skips, by their offsets, the records of the batch that it gave already.
                self._records.repeat_last()


class _Batches:
    """The batches in a fetch's bytes, as `MemoryRecords` gives them."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._compiled = MemoryRecords(data)
        self._last_start = 0
        self._last_end = 0
        self._repeating = False

    def has_next(self) -> bool:
        return self._repeating or self._compiled.has_next()

    def next_batch(self) -> Any:
        if self._repeating:
            self._repeating = False
            return _TolerantBatch(self._data[self._last_start : self._last_end])
        self._last_start = self._last_end
        _, length = _BATCH_PREFIX.unpack_from(self._data, self._last_start)
        self._last_end = self._last_start + _BATCH_PREFIX.size + length
        return self._compiled.next_batch()

    def repeat_last(self) -> None:
        """Give the last batch once more, in a form that can be decoded."""
        self._repeating = True

    def size_in_bytes(self) -> int:
        return len(self._data)


class _TolerantBytes(bytes):
    """Bytes whose slices never fail to decode."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _TolerantBytes(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _TolerantBatch:
    """aiokafka's decoder in Python, which reads its records from `_TolerantBytes`."""

    def __init__(self, data: bytes) -> None:
        self._batch = _DefaultRecordBatchPy(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        # This decompresses the batch into a new buffer, after aiokafka has checked its CRC.
        records = iter(self._batch)
        self._batch._buffer = _TolerantBytes(self._batch._buffer)
        return records
