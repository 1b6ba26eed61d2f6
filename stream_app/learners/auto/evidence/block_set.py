"""The blocks that one model reads, of those that apply to the graph."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block, FirstWeight


class BlockSet:
    """Blocks in a fixed order. A column's full name is `block.column`."""

    def __init__(self, graph: LabelledGraph, kinds: Sequence[type[Block]]) -> None:
        self._graph = graph
        self._kinds = kinds
        self._blocks: dict[type[Block], Block] = {}
        self._arrays: tuple[Any, ...] = ()
        self._arrays_are_for: tuple[int, ...] | None = None
        self.columns: list[str] = []
        self.update_columns()

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks.values())

    def among(self, kinds: Sequence[type[Block]]) -> list[Block]:
        return [block for kind, block in self._blocks.items() if kind in kinds]

    @property
    def parts(self) -> list[str]:
        """The part of the reasons that each column counts towards."""
        return [block.part for block in self for _ in block.first_weights]

    def first_weights(self) -> Floats:
        """A row of weights for each situation."""
        weights = [weight for block in self for weight in block.first_weights.values()]
        return np.array(weights).reshape(-1, len(FirstWeight._fields)).T.copy()

    def arrays(self) -> tuple[Any, ...]:
        """The blocks as compiled code takes them."""
        wanted = self._graph.layout
        if self._arrays_are_for != wanted:
            tagged = []
            first = 0
            for block in self:
                end = first + len(block.first_weights)
                tagged.append(block.Tagged(block.arrays(), first, end))
                first = end
            self._arrays = tuple(tagged)
            self._arrays_are_for = wanted
        return self._arrays

    def arrays_moved(self) -> None:
        """Note that a block may have replaced an array, though the graph has not grown."""
        self._arrays_are_for = None

    def features_changed(self, vertex: int) -> None:
        for block in self:
            block.features_changed(vertex)

    def update_columns(self) -> bool:
        """Start any block that now applies, and renew the columns. Return whether they changed."""
        kinds = [kind for kind in self._kinds if kind.applies_to(self._graph)]
        has_changed = len(kinds) != len(self._blocks)
        if has_changed:
            self._blocks = {kind: self._blocks.get(kind) or kind(self._graph) for kind in kinds}
        for block in self:
            has_changed |= block.update_columns()
        if has_changed:
            self._list_columns()
        return has_changed

    def state(self) -> dict[str, Any]:
        return {block.name: block.state() for block in self}

    def restore(self, state: dict[str, Any]) -> None:
        """Restore the blocks by name. One that the state lacks starts afresh."""
        for block in self:
            if block.name in state:
                block.restore(state[block.name])
        self._list_columns()

    def _list_columns(self) -> None:
        self.columns = [f"{block.name}.{name}" for block in self for name in block.first_weights]
        self.arrays_moved()
