"""A table that a program holds, such as a data frame. It follows the rules of any other table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from stream_app.inputs.files.columns import Column
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import File
from stream_app.inputs.files.table import Table

_SAMPLE_ROWS = 10_000


class Values(Protocol):
    """One column's values, which are converted only if they are asked for."""

    def __len__(self) -> int: ...

    @property
    def is_text(self) -> bool:
        """Whether they are of a type for text, though they may look like numbers."""

    def cells(self, rows: int | None = None) -> pa.Array:
        """The texts that a file would hold for them, or for those of the first `rows`."""

    def to_list(self) -> list[Any]:
        """The values as they were given."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of one length, which can stand wherever the path of a table can.

    `name` is what messages call them. The first `index_width` come from a data frame's index.
    """

    name: str
    header: list[str] | None
    values: Sequence[Values]
    index_width: int = 0

    def __str__(self) -> str:
        return self.name


Source = File | Columns
Sources = Source | tuple[File, ...]


class MemoryTable(Table):
    """The rows of some `Columns`."""

    unit = "row"

    def __init__(
        self, columns: Columns, layout: Layout, keys: Sequence[Column], numeric: bool
    ) -> None:
        super().__init__((), layout, keys, numeric)
        self._values = columns.values
        self._rows_of = columns.name
        self.name = f"{columns.name}' table"
        self.header = columns.header
        self.first_row = columns.header or [""] * len(columns.values)
        self.width = len(columns.values)
        self.index_width = columns.index_width

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        cells = {at: self._values[at].cells() for at in (*needed, *optional)}
        yield Rows(self.locate, np.arange(len(self._values[0])), cells)

    def sample(self, columns: Iterable[int]) -> dict[int, pa.Array]:
        return {at: self._values[at].cells(_SAMPLE_ROWS) for at in columns}

    def is_text(self, at: int) -> bool:
        return self._values[at].is_text

    def locate(self, number: int) -> str:
        return f"{self._rows_of}' row {number + 1}"

    def _form(self) -> tuple[str, list[str]]:
        return "in memory", []
