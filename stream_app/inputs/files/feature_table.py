"""Rows of features as they were read from a table, and those of several tables in time order."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from math import isnan

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import FeatureRow


@dataclass(frozen=True)
class FeatureTable(Collection[FeatureRow]):
    """Rows of features, kept as one entry for each cell.

    Row i is of `vertices[i]`, and has the entries from `starts[i]` to `starts[i + 1]`. An entry is
    of the feature `names[columns[j]]`, and its value is `values[j]`, which for a feature that
    `is_category` indexes `categories`. NaN removes an earlier value.

    The vertex of row i was read from the column `vertex_column`, in the row `table_rows[i]`.
    """

    vertices: list[str]
    times: Floats | None
    starts: np.ndarray
    columns: Ints
    values: Floats
    names: list[str]
    is_category: list[bool]
    categories: list[str]
    table_rows: np.ndarray
    vertex_column: int

    def __len__(self) -> int:
        return len(self.vertices)

    def __contains__(self, row: object) -> bool:
        return any(row == own for own in self)

    def __iter__(self) -> Iterator[FeatureRow]:
        names = self.names
        is_category = self.is_category
        categories = self.categories
        for row, vertex in enumerate(self.vertices):
            part = slice(self.starts[row], self.starts[row + 1])
            entries = zip(self.columns[part].tolist(), self.values[part].tolist(), strict=True)
            values: dict[str, float | str | bool | None] = {}
            for column, value in entries:
                if isnan(value):
                    values[names[column]] = None
                else:
                    values[names[column]] = categories[int(value)] if is_category[column] else value
            time = None
            if self.times is not None and self.times[row] != -np.inf:
                time = float(self.times[row])
            yield FeatureRow(vertex, values, time)

    def without(self, names: Collection[str]) -> "FeatureTable":
        """The same rows, less some features."""
        stays = np.array([name not in names for name in self.names], bool)
        table = self._with_entries(stays[self.columns])
        return replace(
            table,
            columns=(stays.cumsum() - 1)[table.columns],
            names=list(compress(self.names, stays)),
            is_category=list(compress(self.is_category, stays)),
        )

    def without_gaps(self) -> "FeatureTable":
        """The same rows, less the entries that have no value."""
        return self._with_entries(~np.isnan(self.values))

    def _with_entries(self, kept: np.ndarray) -> "FeatureTable":
        if kept.all():
            return self
        starts = np.concatenate(([0], kept.cumsum()))[self.starts]
        return replace(self, starts=starts, columns=self.columns[kept], values=self.values[kept])


def merge_by_time(parts: list[FeatureTable]) -> Collection[FeatureRow]:
    """The rows of several files, in time order."""
    return parts[0] if len(parts) == 1 else _MergedTables(parts)


@dataclass(frozen=True)
class _MergedTables(Collection[FeatureRow]):
    parts: list[FeatureTable]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __contains__(self, row: object) -> bool:
        return any(row in part for part in self.parts)

    def __iter__(self) -> Iterator[FeatureRow]:
        return heapq.merge(*self.parts, key=lambda row: -np.inf if row.time is None else row.time)
