"""Number a long run of ids in order of appearance, without holding it all as text."""

import numpy as np
import pyarrow as pa

from stream_app.graph.arrays import Ints
from stream_app.inputs.files.arrow import from_texts, joined, taken, to_numpy

_MIN_BATCH_IDS = 1 << 22
_MAX_BATCH_BYTES = 1 << 29


class Numbering:
    """Numbers the ends of edges. `distinct` holds the ids that have a number, in that order.

    Ids are numbered in batches. Each batch hashes all the distinct ids again, so it waits until it
    is several times as long as they are.
    """

    def __init__(self) -> None:
        self.distinct = from_texts([])
        self._numbered: list[Ints] = []  # batches, in which sources and targets alternate
        self._batch: list[pa.Array] = []
        self._batch_ids = 0
        self._batch_bytes = 0

    def add_pairs(self, sources: pa.Array, targets: pa.Array) -> None:
        alternating = np.arange(2 * len(sources)).reshape(2, -1).T.ravel()
        ids = taken(joined([sources, targets]), alternating)
        self._batch.append(ids)
        self._batch_ids += len(ids)
        self._batch_bytes += ids.nbytes
        is_long_enough = self._batch_ids > max(_MIN_BATCH_IDS, 4 * len(self.distinct))
        if is_long_enough or self._batch_bytes > _MAX_BATCH_BYTES:
            self._number_batch()

    def pairs(self) -> tuple[Ints, Ints]:
        """The numbers of all the sources, and those of the targets. Call this once, at the end."""
        self._number_batch()
        edge_count = sum(map(len, self._numbered)) // 2
        sources, targets = np.empty((2, edge_count), np.int32)
        end = edge_count
        while self._numbered:  # each batch is freed as soon as it is copied
            numbers = self._numbered.pop()
            start = end - len(numbers) // 2
            sources[start:end] = numbers[0::2]
            targets[start:end] = numbers[1::2]
            end = start
        return sources, targets

    def _number_batch(self) -> None:
        if self._batch_ids:
            # The ids that are already known come first, so they keep their numbers.
            chunks = pa.chunked_array([self.distinct, *self._batch]).dictionary_encode().chunks
            numbers = np.concatenate([to_numpy(chunk.indices) for chunk in chunks])
            self._numbered.append(numbers[len(self.distinct) :])
            self.distinct = chunks[-1].dictionary
        self._batch = []
        self._batch_ids = 0
        self._batch_bytes = 0
