"""The kinds of a graph's vertices, such as device or card. Most vertices have none."""

from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from stream_app.errors import EventError, brief
from stream_app.graph.arrays import Ints, grown
from stream_app.stored import array, require

MOST_KINDS = 100


class VertexKinds:
    """`numbers[vertex]` is 1 + its kind's place in `names`, or 0. It is empty without kinds."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.numbers: Ints = np.zeros(0, np.int8)

    def grow(self, vertices: int) -> None:
        if self.names:
            self.numbers = grown(self.numbers, vertices)

    def check(self, kinds: Collection[str]) -> None:
        """Raise `EventError` if these kinds would be more than a graph may have."""
        new = [kind for kind in kinds if kind not in self.names]
        if len(self.names) + len(new) > MOST_KINDS:
            raise EventError(
                f"kind {brief(new[MOST_KINDS - len(self.names)])} would pass the limit of "
                f"{MOST_KINDS} kinds; a kind is a sort of vertex, such as device, and not an id"
            )

    def set(self, vertices: Ints, kind: str, room: int) -> int:
        """Give vertices a kind, making room for so many. Return how many had another before."""
        if kind not in self.names:
            self.names.append(kind)
            self.grow(room)
        number = self.number_of(kind)
        changes = int(np.count_nonzero(self.numbers[vertices] != number))
        self.numbers[vertices] = number
        return changes

    def clear(self, vertex: int) -> None:
        if self.names:
            self.numbers[vertex] = 0

    def number_of(self, kind: str | None) -> int:
        """The number that vertices of a kind have; -1 if there is no such kind."""
        if kind is None:
            return 0
        return 1 + self.names.index(kind) if kind in self.names else -1

    def of(self, vertex: int) -> str | None:
        number = self.numbers.item(vertex) if self.names else 0
        return self.names[number - 1] if number else None

    def select(self, vertices: Ints, kind: str | None) -> Ints:
        if not self.names:
            return vertices if kind is None else vertices[:0]
        return vertices[self.numbers[vertices] == self.number_of(kind)]

    def state(self, vertices: int) -> dict[str, Any]:
        return {"names": self.names, "numbers": self.numbers[:vertices]}

    def restore(self, state: dict[str, Any], vertices: int) -> None:
        what = "the kinds of the vertices"
        self.names = msgspec.convert(state["names"], list[str])
        require(0 < len(self.names) <= MOST_KINDS, what)
        self.numbers = array(
            state["numbers"], np.int8, (vertices,), what, 0, len(self.names)
        ).copy()
