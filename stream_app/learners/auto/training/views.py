"""Views of vertices: their rows of evidence, kept as they were when they were taken."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from stream_app.graph.arrays import Ints, Singles
from stream_app.stored import array

GONE = -1  # as the vertex of a view, once that vertex has been removed
_MOST_LEFT = 4096  # removed vertices that are not yet looked for among the views


class Views:
    """A queue of vertices to view, and the latest `most` views that were taken.

    Each view belongs to a *stratum*: a number that it shares with those it is compared with.
    `vertices` and `strata` list the views, and after them the queue.
    """

    def __init__(self, columns: list[str], most: int) -> None:
        self._most = most
        self.columns = columns
        self.clear()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def vertices(self) -> Ints:
        self._forget_left()
        return self._vertices

    @property
    def strata(self) -> Ints:
        self._forget_left()
        return self._strata

    @property
    def queued(self) -> int:
        if len(self._vertices) == len(self.rows):
            return 0
        return len(self.vertices) - len(self.rows)

    def clear(self) -> None:
        self._left: list[int] = []
        self._vertices: Ints = np.zeros(0, np.int32)
        self._strata: Ints = np.zeros(0, np.int32)
        self._room: Singles = np.zeros((0, len(self.columns)), np.float32)
        self.rows = self._room
        self._first = 0  # where `rows` begins in `_room`

    def queue(self, vertices: Ints, stratum: int = 0) -> None:
        """Ask for views. The queue too is bounded, and what does not fit is left out."""
        vertices = vertices[: self._most - self.queued]
        self._vertices = np.concatenate([self.vertices, vertices], dtype=np.int32)
        self._strata = np.concatenate(
            [self._strata, np.full(len(vertices), stratum)], dtype=np.int32
        )

    def take(self, view: Callable[[Ints], Singles], most: int) -> int:
        """View up to so many vertices of the queue, and return how many that was."""
        taken = len(self.rows)
        vertices = self.vertices[taken : taken + most]
        if self._first + taken + len(vertices) > len(self._room):
            self._room = np.zeros((2 * (taken + len(vertices)), len(self.columns)), np.float32)
            self._room[:taken] = self.rows
            self._first = 0
        end = self._first + taken + len(vertices)
        self._room[self._first + taken : end] = view(vertices)

        surplus = max(0, end - self._first - self._most)
        self._first += surplus
        self.rows = self._room[self._first : end]
        self._vertices = self._vertices[surplus:]
        self._strata = self._strata[surplus:]
        return len(vertices)

    def vertex_leaving(self, vertex: int) -> None:
        """Keep the vertex's views, but not whose they are, and take it out of the queue."""
        self._left.append(vertex)
        if len(self._left) == _MOST_LEFT:
            self._forget_left()

    def _forget_left(self) -> None:
        """Looking for many vertices among the views takes about as long as looking for one."""
        if self._left:
            has_left = np.isin(self._vertices, self._left)
            self._left = []
            self._vertices[has_left] = GONE
            kept = ~has_left | (np.arange(len(has_left)) < len(self.rows))
            self._vertices = self._vertices[kept]
            self._strata = self._strata[kept]

    def set_columns(self, columns: list[str]) -> None:
        """Go on with other columns. A view lacks those that came after it."""
        place_of = {name: place for place, name in enumerate(self.columns)}
        rows = np.full((len(self.rows), len(columns)), np.nan, np.float32)
        for place, name in enumerate(columns):
            if name in place_of:
                rows[:, place] = self.rows[:, place_of[name]]
        self.columns = columns
        self._room = self.rows = rows
        self._first = 0

    def state(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "vertices": self.vertices,
            "strata": self._strata,
            "rows": self.rows,
        }

    def restore(self, state: dict[str, Any], slots: int) -> None:
        what = "auto's views"
        wanted = self.columns
        self.columns = msgspec.convert(state["columns"], list[str])
        self._vertices = array(state["vertices"], np.int32, (None,), what, GONE, slots - 1).copy()
        self._strata = array(state["strata"], np.int32, self._vertices.shape, what, 0).copy()
        rows = state["rows"][: len(self._vertices)]
        array(np.where(np.isnan(rows), 0, rows), np.float32, (None, len(self.columns)), what)
        array(self._vertices[len(rows) :], np.int32, (None,), what, 0)
        self.rows = rows
        self.set_columns(wanted)
