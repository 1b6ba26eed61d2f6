"""Number a long run of ids in order of appearance, without holding it all as text."""

import numpy as np
import pyarrow as pa

from stream_app.formats.arrow import from_texts, joined, taken, to_numpy
from stream_app.graph.arrays import Ints

_LEAST_BATCH = 1 << 22  # ids
_MOST_WAITING = 1 << 29  # bytes


class Numbering:
    """Ids wait until they are several times as many as the distinct ones, which each batch has to hash again."""

    def __init__(self) -> None:
        self.distinct = from_texts([])
        self._waiting: list[pa.Array] = []
        self._numbers: list[Ints] = []
        self._count = self._bytes = 0

    def add_pairs(self, sources: pa.Array, targets: pa.Array) -> None:
        in_turn = np.arange(2 * len(sources)).reshape(2, -1).T.ravel()
        self._waiting.append(ids := taken(joined([sources, targets]), in_turn))
        self._count, self._bytes = self._count + len(ids), self._bytes + ids.nbytes
        if self._count > max(_LEAST_BATCH, 4 * len(self.distinct)) or self._bytes > _MOST_WAITING:
            self._number()

    def pairs(self) -> tuple[Ints, Ints]:
        """The numbers of all the sources, and those of the targets."""
        self._number()
        sources, targets = np.empty((2, sum(map(len, self._numbers)) // 2), np.int32)
        end = len(sources)
        while self._numbers:
            numbers = self._numbers.pop()
            part = slice(end - len(numbers) // 2, end)
            sources[part], targets[part], end = numbers[0::2], numbers[1::2], part.start
        return sources, targets

    def _number(self) -> None:
        if self._count:
            chunks = pa.chunked_array([self.distinct, *self._waiting]).dictionary_encode().chunks
            self._numbers.append(np.concatenate([to_numpy(chunk.indices) for chunk in chunks])[len(self.distinct) :])
            self.distinct = chunks[-1].dictionary
        self._waiting, self._count, self._bytes = [], 0, 0
