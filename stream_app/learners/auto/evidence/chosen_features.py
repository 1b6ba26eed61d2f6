"""What the blocks that give some of the graph's features columns of their own have in common."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Ints, tight
from stream_app.graph.feature_rows import COUNT, HOLDERS, START
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block, FirstWeight
from stream_app.learners.auto.features.neighbourhood import FeatureArrays, feature_arrays
from stream_app.stored import array, number, require

_LEAST_SHARE = 1 / 16  # of the vertices with features that must hold a column
_LOOK_AGAIN = 1.25  # times as many changes of features as at the last look


class ChosenColumns(NamedTuple):
    store: FeatureArrays
    chosen: Ints


class ChosenFeatures(Block):
    """A block that reads the first `most` common columns that suit it.

    It looks for further ones ever more rarely, and keeps each for as long as a vertex holds it.
    """

    part = "features"
    most: int

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self.store = graph.feature_store()
        self.first_weights = {}
        self._chosen: list[int] = []
        self._keys: list[tuple[str, str | None] | None] = []
        self._next_look = 0

    @classmethod
    def applies_to(cls, graph: LabelledGraph) -> bool:
        return graph.features is not None

    @property
    def chosen_keys(self) -> list[tuple[str, str | None]]:
        """The name of each feature that has columns, and its category if it is one."""
        return list(filter(None, self._keys))

    def suits(self, column: int) -> bool:
        return True

    def list_columns(self, feature: str) -> Iterator[tuple[str, FirstWeight]]:
        raise NotImplementedError

    def update_columns(self) -> bool:
        keys = self.store.keys
        pairs = zip(self._chosen, self._keys, strict=True)
        chosen = [column for column, key in pairs if keys[column] == key]
        changes = max(0, self.store.writes - 1)  # since the first, with which the block began
        if changes >= self._next_look:
            self._next_look = int(_LOOK_AGAIN * changes) + 1
            holders = self.store.usage[: len(keys), HOLDERS]
            common = np.flatnonzero(holders >= max(2, _LEAST_SHARE * self.store.described))
            new = [column for column in common.tolist() if column not in chosen]
            chosen = [*chosen, *filter(self.suits, new)][: self.most]
        if [keys[column] for column in chosen] == self._keys:
            return False
        self._choose(chosen)
        return True

    def arrays(self) -> ChosenColumns:
        return ChosenColumns(feature_arrays(self.graph), np.array(self._chosen, np.int64))

    def state(self) -> dict[str, Any]:
        chosen = np.array(self._chosen, np.int64)
        return {"chosen": chosen, "next_look": self._next_look}

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's choice of features"
        keys = self.store.keys
        chosen = array(state["chosen"], np.int64, (None,), what, 0, len(keys) - 1).tolist()
        require(len(set(chosen)) == len(chosen) and all(keys[column] for column in chosen), what)
        self._next_look = number(state["next_look"], int, what)
        self._choose(chosen)

    def _choose(self, chosen: list[int]) -> None:
        self._chosen = chosen
        self._keys = [self.store.keys[column] for column in chosen]
        self.first_weights = {}
        for name, category in filter(None, self._keys):
            feature = name if category is None else f"{name}={category}"
            while any(column in self.first_weights for column, _ in self.list_columns(feature)):
                feature += "'"  # a number's name can spell another feature's category
            self.first_weights.update(self.list_columns(feature))


@tight
def entry_of(store: FeatureArrays, vertex: int, column: int) -> int:
    """Where a vertex's value in a column is, or -1 if it has none."""
    low = store.rows[vertex, START]
    end = low + store.rows[vertex, COUNT]
    high = end
    while low < high:
        middle = (low + high) // 2
        if store.columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return low if low < end and store.columns[low] == column else -1
