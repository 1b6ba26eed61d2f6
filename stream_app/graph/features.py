"""The features of a graph's vertices, in flat arrays that take memory by the number of entries.

A column is a name that holds a number, or a name with one of its categories. So a name that is a
number at one vertex and text at another is two columns. A column that no vertex holds is dropped,
and its number is used again.
"""

import heapq
import itertools
from collections.abc import Mapping
from math import nan
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.errors import EventError, brief
from stream_app.events import Limits
from stream_app.graph import feature_rows
from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.feature_rows import (
    COUNT,
    DESCRIBED,
    END,
    ENTRIES,
    HOLDERS,
    IS_CATEGORY,
    NAME,
    RANKED_AT,
    START,
    WRITES,
    FeatureRows,
)
from stream_app.graph.quantiles import Quantiles
from stream_app.stored import array, number, require

CATEGORIES_OF_A_NAME = 10_000
CATEGORIES = 200_000  # past either, a new category is stored as OTHER
OTHER = "(other)"

Changes = Mapping[str, float | str | None]

_ENTRY_BYTES = 32
_SLOT_BYTES = 24
_COLUMN_BYTES = 400  # entries take 16, and as much again may lie unused


class FeatureStore:
    """The arrays of `FeatureRows`, and the names of the columns.

    `keys[c]` is a column's name and its category, or None for a quantity. `ranks` is room for
    readers to keep each entry's rank, as of the quantiles' epoch in the row's RANKED_AT. `previous`
    is the columns that the vertex changed last had before. `epoch` moves whenever an array is
    replaced or a column is added.
    """

    def __init__(self) -> None:
        self.rows: Ints = np.zeros((0, 3), np.int64)
        self.columns: Ints = np.zeros(0, np.int32)
        self.numbers: Floats = np.zeros(0)
        self.ranks: NDArray[np.float32] = np.zeros(0, np.float32)
        self.keys: list[tuple[str, str | None] | None] = []
        self.usage: Ints = np.zeros((0, 3), np.int64)
        self.quantiles = Quantiles()
        self.previous: Ints = self.columns
        self.counters: Ints = np.zeros(4, np.int64)
        self.epoch = 0
        self.renamed = 0  # moves whenever a column is dropped, and so may come to mean another
        self._index: dict[str, dict[str | None, int]] = {}
        self._free: list[int] = []
        self._name_numbers = itertools.count()
        self._categories = 0
        self._key_bytes = 0

    @property
    def described(self) -> int:
        """How many vertices have any feature."""
        return self.counters.item(DESCRIBED)

    @property
    def writes(self) -> int:
        """How many times a vertex's features have been changed."""
        return self.counters.item(WRITES)

    @property
    def name_count(self) -> int:
        return len(self._index)

    def make_room(self, entries: int, sketches: int) -> None:
        """See that so many entries fit at the end, and that so many more sketches can begin."""
        if self.counters.item(END) + entries > len(self.columns):
            self._repack(entries)
        self.epoch += self.quantiles.make_room(sketches)

    def arrays(self) -> FeatureRows:
        quantiles = self.quantiles.arrays()
        return FeatureRows(
            self.rows, self.columns, self.numbers, self.usage, self.counters, quantiles
        )

    def any_column(self, name: str) -> int:
        """The number of some column of a name, or -1."""
        return next(iter(self._index.get(name, {}).values()), -1)

    def known_column(self, name: str, category: str | None) -> int:
        """The number of a column that some vertex holds, or else -1."""
        known = self._index.get(name)
        return -1 if known is None else known.get(category, -1)

    def grow(self, slots: int) -> None:
        """Make room for that many vertices."""
        if len(self.rows) < slots:
            self.rows = grown(self.rows, slots)
            self.epoch += 1

    def has(self, vertex: int) -> bool:
        return 0 <= vertex < len(self.rows) and self.rows.item(vertex, COUNT) > 0

    def counts_of(self, vertices: Ints) -> Ints:
        """How many features each of some vertices has."""
        return self.rows[vertices, COUNT]

    def columns_of(self, vertex: int) -> Ints:
        """A view of the columns that a vertex holds."""
        return self.columns[self._stretch(vertex)]

    def values(self, vertex: int) -> dict[str, float | str]:
        stretch = self._stretch(vertex)
        keys: list[Any] = [self.keys[column] for column in self.columns[stretch].tolist()]
        pairs = zip(keys, self.numbers[stretch].tolist(), strict=True)
        return {name: value if category is None else category for (name, category), value in pairs}

    def crowded(self) -> list[str]:
        """The names that have had more categories than are kept."""
        if self._categories < CATEGORIES_OF_A_NAME:
            return []
        return sorted(name for name, known in self._index.items() if OTHER in known)

    def count_new_keys(self, changes: Changes) -> int:
        """The most columns that some changes add."""
        return sum(
            (value if isinstance(value, str) else None) not in self._index.get(name, ())
            for name, value in changes.items()
            if value is not None
        )

    def check(self, vertex: int, changes: Changes, limits: Limits) -> int:
        """Raise `EventError` if a vertex, or a new one (-1), cannot take some changes.

        Return the most bytes added.
        """
        given = 0
        new_names = 0
        key_bytes = 0
        unranked = 0
        for name, value in changes.items():
            if value is None:
                continue
            category = value if isinstance(value, str) else None
            if category is None:
                if not isinstance(value, int | float) or not abs(value) <= float_info.max:
                    raise EventError(
                        f"feature {brief(name)} is neither a finite number nor text; "
                        "send null for none"
                    )
                unranked += 1
            given += 1
            known = self._index.get(name, ())
            new_names += not known
            if category not in known:
                key_bytes += _bytes_of(name, category)
        held = self.values(vertex) if self.has(vertex) else {}
        count = given + sum(name not in changes for name in held)
        if count > max(limits.features, len(held)):
            raise EventError(
                f"the vertex would have {count:,} features; "
                f"the limit is {limits.features:,} (raise the limit features)"
            )
        if new_names and len(self._index) + new_names > limits.feature_names:
            raise EventError(
                f"the graph would have over {limits.feature_names:,} feature names; "
                "send an id as a feature's value "
                "and not as its name, or raise the limit feature_names"
            )
        return key_bytes + self.price_of(max(0, count - len(held)), int(not held), unranked)

    def price_of(self, entries: int, vertices: int, sketches: int) -> int:
        """The most bytes that so many more entries, vertices with features and sketches add."""
        sketch_bytes = self.quantiles.memory(sketches) - self.quantiles.memory()
        return entries * _ENTRY_BYTES + vertices * _SLOT_BYTES + sketch_bytes

    def set(self, vertex: int, changes: Changes) -> bool:
        """Apply changes that passed `check`, and return whether any made a difference."""
        self.grow(vertex + 1)
        columns = []
        numbers = []
        for name, value in changes.items():
            if isinstance(value, str):
                columns.append(self._column(name, value))
                numbers.append(1.0)
            elif value is not None:
                columns.append(self._column(name, None))
                numbers.append(value)
            elif name in self._index:
                columns.append(self.any_column(name))
                numbers.append(nan)
        self.previous = self.columns_of(vertex).copy()
        self.make_room(len(self.previous) + len(columns), len(columns))
        entries = np.array(columns, np.int64), np.array(numbers, float)
        has_changed = feature_rows.change(self.arrays(), vertex, *entries)
        self._drop_unheld(self.previous)
        return has_changed

    def clear(self, vertex: int) -> None:
        """Remove all of a vertex's features."""
        if self.has(vertex):
            self.previous = self.columns_of(vertex).copy()
            feature_rows.clear(self.arrays(), vertex)
            self._drop_unheld(self.previous)

    def memory(self) -> int:
        """The bytes held. The figure depends on the contents alone, so it is the same after a
        restore.
        """
        return (
            self.counters.item(ENTRIES) * _ENTRY_BYTES
            + self.described * _SLOT_BYTES
            + self._key_bytes
            + self.quantiles.memory()
        )

    def state(self) -> dict[str, Any]:
        vertices, places = self._places()
        return {
            "keys": [key and list(key) for key in self.keys],
            "vertices": vertices.astype(np.int32),
            "counts": self.rows[vertices, COUNT].astype(np.int32),
            "columns": self.columns[places],
            "numbers": self.numbers[places],
            "quantiles": self.quantiles.state(len(self.keys)),
            "writes": self.writes,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], slots: int) -> "FeatureStore":
        """The store that gave a state, for a graph with that many vertex numbers.

        Raises `SnapshotError`.
        """
        store = cls()
        what = "the features"
        store.grow(slots)
        store._restore_keys(state["keys"])
        width = len(store.keys)
        vertices = array(state["vertices"], np.int32, (None,), what, 0, slots - 1)
        counts = array(state["counts"], np.int32, (len(vertices),), what, 1, width).astype(np.int64)
        entries = int(counts.sum())
        store.columns = array(state["columns"], np.int32, (entries,), what, 0, width - 1).copy()
        store.numbers = array(state["numbers"], np.float64, (entries,), what).copy()
        store.ranks = np.zeros(entries, np.float32)
        store.counters[[DESCRIBED, ENTRIES, END]] = len(vertices), entries, entries
        store.counters[WRITES] = number(state.get("writes", 0), int, what)
        store.rows[vertices, START] = np.cumsum(counts) - counts
        store.rows[vertices, COUNT] = counts
        holders = store.usage[:width, HOLDERS] = np.bincount(store.columns, minlength=width)
        require(
            np.all(np.diff(vertices) > 0)
            and (holders > 0).tolist() == [bool(key) for key in store.keys],
            what,
        )
        owners = np.repeat(vertices.astype(np.int64), counts) * width
        require(np.all(np.diff(owners + store.columns) > 0), what)
        require(np.all(np.diff(np.sort(owners + store.usage[store.columns, NAME])) > 0), what)
        store.quantiles.restore(state["quantiles"], width)
        return store

    def _restore_keys(self, keys: list[Any]) -> None:
        self.keys = [None] * len(keys)
        self.usage = np.zeros((len(keys), 3), np.int64)
        for column, key in enumerate(keys):
            if key is None:
                self._free.append(column)
                continue
            name, category = key
            sound = isinstance(name, str) and isinstance(category, str | None)
            require(sound and category not in self._index.get(name, ()), "the features' names")
            self._name(column, name, category)

    def _stretch(self, vertex: int) -> slice:
        start, count, _ = self.rows[vertex].tolist() if 0 <= vertex < len(self.rows) else (0, 0, 0)
        return slice(start, start + count)

    def _column(self, name: str, category: str | None) -> int:
        """The number of a column, which is added if it is new."""
        known = self._index.get(name, {})
        if category in known:
            return known[category]
        if category not in (None, OTHER) and (
            len(known) >= CATEGORIES_OF_A_NAME or self._categories >= CATEGORIES
        ):
            return self._column(name, OTHER)
        column = heapq.heappop(self._free) if self._free else len(self.keys)
        if column == len(self.keys):
            self.keys.append(None)
            self.usage = grown(self.usage, len(self.keys))
            self.quantiles.grow(len(self.keys))
            self.epoch += 1
        self._name(column, name, category)
        return column

    def _name(self, column: int, name: str, category: str | None) -> None:
        self.keys[column] = (name, category)
        self.usage[column, IS_CATEGORY] = category is not None
        namesake = self.any_column(name)
        is_new = namesake < 0
        self.usage[column, NAME] = (
            next(self._name_numbers) if is_new else self.usage[namesake, NAME]
        )
        self._index.setdefault(name, {})[category] = column
        self._categories += category is not None
        self._key_bytes += _bytes_of(name, category)

    def _drop(self, column: int) -> None:
        name, category = self.keys[column]  # type: ignore[misc]
        del self._index[name][category]
        if not self._index[name]:
            del self._index[name]
        self.keys[column] = None
        self.renamed += 1
        self._categories -= category is not None
        self._key_bytes -= _bytes_of(name, category)
        self.quantiles.drop(column)
        heapq.heappush(self._free, column)

    def _drop_unheld(self, columns: Ints) -> None:
        for column in columns[self.usage[columns, HOLDERS] == 0].tolist():
            self._drop(column)

    def _places(self) -> tuple[Ints, Ints]:
        """The vertices that have features, and where their entries lie, in order."""
        vertices = np.flatnonzero(self.rows[:, COUNT])
        counts = self.rows[vertices, COUNT]
        return vertices, np.repeat(
            self.rows[vertices, START] - counts.cumsum() + counts, counts
        ) + np.arange(self.counters[ENTRIES])

    def _repack(self, extra: int) -> None:
        """Close the gaps, and leave as much room again at the end."""
        vertices, places = self._places()
        # Pages that are never written take no memory.
        size = 2 * (len(places) + extra) + len(self.rows) // 16
        self.columns = grown(self.columns[places], size)
        self.numbers = grown(self.numbers[places], size)
        self.ranks = np.zeros(len(self.columns), np.float32)
        self.counters[END] = len(places)
        self.epoch += 1
        counts = self.rows[vertices, COUNT]
        self.rows[vertices, START] = counts.cumsum() - counts
        self.rows[vertices, RANKED_AT] = 0


def _bytes_of(name: str, category: str | None) -> int:
    """What a column takes, with its text."""
    return (
        sum((1 if text.isascii() else 4) * len(text) for text in (name, category or ""))
        + _COLUMN_BYTES
    )
