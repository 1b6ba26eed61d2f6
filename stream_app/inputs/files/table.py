"""What edge, label, feature and point files have in common: named columns, and rows in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from stream_app.errors import InputError, brief
from stream_app.inputs.files.arrow import joined
from stream_app.inputs.files.columns import Column, is_unnamed
from stream_app.inputs.files.layout import Layout, Row
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import Files, extension, name_of, parts
from stream_app.inputs.files.summary import count

if TYPE_CHECKING:
    from stream_app.inputs.files.columns_in_memory import Sources

# A table may be in several files, its *parts*. A row's number is part * PART + line.
PART = 1 << 40


def open_table(
    files: "Sources", layout: Layout, keys: Sequence[Column], numeric: bool = False
) -> "Table":
    """Open a file, or the parts of a table.

    `keys` are the columns that identify a row. A row that names them all is a header. In a
    `numeric` table, whose other columns are features, it is enough to name one.
    """
    from stream_app.inputs.files import json_table
    from stream_app.inputs.files.columns_in_memory import Columns, MemoryTable
    from stream_app.inputs.files.delimited import Delimited
    from stream_app.inputs.files.parquet import EXTENSIONS, Parquet

    if isinstance(files, Columns):
        return MemoryTable(files, layout, keys, numeric)
    if extension(parts(files)[0]) in EXTENSIONS:
        return Parquet(files, layout, keys, numeric)
    if extension(parts(files)[0]) in json_table.EXTENSIONS:
        return json_table.JsonTable(files, layout, keys, numeric)
    return Delimited(files, layout, keys, numeric)


class Table(ABC):
    """A table's header, and its rows, which can be read once.

    `first_row` is the header, or else the first row of data. Columns are counted from 0.
    """

    header: Row | None
    first_row: Row
    width: int
    unit = "line"
    index_width = 0  # so many of the first columns are a data frame's index

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        self.name = name_of(files)
        self.parts = parts(files)
        self._layout = layout
        self._keys = keys
        self._numeric = numeric

    @abstractmethod
    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        """Yield some columns, a block of rows at a time.

        A row must have the `needed` columns, and may stop short of the `optional` ones.
        """

    @abstractmethod
    def _form(self) -> tuple[str, list[str]]:
        """How the table is stored, and what was skipped."""

    def confirm_start(self, first_row_is_data: bool) -> None:  # noqa: B027
        """Refuse the file if a guess at whether it has a header is contradicted by its rows.

        A format that stores its header makes no such guess.
        """

    def is_text(self, at: int) -> bool:
        """Whether the file declares that a column holds text, though it may look like numbers."""
        return False

    def is_nested(self, at: int) -> bool:
        """Whether a column holds lists or records, which cannot be read as cells."""
        return False

    def sample(self, columns: Iterable[int]) -> dict[int, pa.Array]:
        """The first cells of those columns that can be read. `blocks` will give them again."""
        readable = [at for at in columns if not self.is_nested(at)]
        first = next(self.blocks([], readable), None) if readable else None
        return {} if first is None else first.cells

    def read(self, *needed: int | None, optional: Sequence[int] = ()) -> Rows:
        """Some columns of all rows."""
        columns = [at for at in needed if at is not None]
        blocks = list(self.blocks(columns, optional))
        lines = np.concatenate([np.empty(0, np.int64), *(block.lines for block in blocks)])
        cells = {at: joined([block.cells[at] for block in blocks]) for at in (*columns, *optional)}
        return Rows(self.locate, lines, cells)

    def locate(self, number: int) -> str:
        """A row's place, as in `a.csv line 3`."""
        return f"{name_of(self.parts[number // PART])} {self.unit} {number % PART}"

    def find(self, column: Column) -> int | None:
        """Where a column is, by the user's choice or else its usual names."""
        if column.position is not None:
            if column.position >= self.width:
                raise InputError(
                    f"{self.name} has {count(self.width, 'column')}; "
                    f"{column.flag} is {column.chosen}"
                )
            return column.position
        found = column.matches(self.header or [])
        if len(found) > 1:
            names = " and ".join(f"{self.column_name(i)} (column {i + 1})" for i in found[:3])
            has_flag = column.prefix or not self._numeric
            fix = f"choose with {column.flag}" if has_flag else "rename one"
            raise InputError(f"{self.name}: {names} could each be the {column.role}; {fix}")
        if not found and column.chosen is not None:
            raise InputError(
                f"{self.name} has no column {brief(column.chosen)} for {column.flag}; "
                f"{self._columns()}"
            )
        return found[0] if found else None

    def find_keys(self, taken: Iterable[int | None] = ()) -> list[int]:
        """Where the key columns are.

        Those without a known name are the columns left over, if that leaves no choice.
        """
        found = [self.find(column) for column in self._keys]
        used = {*found, *taken}
        missing = [column for column, at in zip(self._keys, found, strict=True) if at is None]
        free = [at for at in range(self.width) if at not in used and not self.is_unnamed(at)]
        if self.is_unnamed(0) and 0 not in used and len(free) < len(missing):
            free.insert(0, 0)  # a data frame's index
        if len(free) > len(missing):
            free = [at for at in free if at >= self.index_width]
        too_few = len(free) < len(missing)
        too_many = self.header and len(free) > len(missing)
        if missing and (too_few or too_many):
            raise self.unclear_columns(" and ".join(column.flag for column in missing))
        places = [free.pop(0) if at is None else at for at in found]
        if len(set(places)) < len(places):
            flags = " and ".join(column.flag for column in self._keys)
            raise InputError(f"{self.name}: {flags} name the same column")
        return places

    def unclear_columns(self, flags: str) -> InputError:
        return InputError(
            f"{self.name}: cannot tell which columns to read; pass {flags} ({self._columns()})"
        )

    def is_unnamed(self, at: int) -> bool:
        """Whether a column is headed as the index of a saved data frame is."""
        return self.header is not None and is_unnamed(self.header[at])

    def column_name(self, at: int) -> str:
        return brief(self.header[at]) if self.header and self.header[at] else str(at + 1)

    def describe(self, roles: dict[str, int | None]) -> str:
        """Say how the table was read, and what was passed over."""
        form, skipped = self._form()
        if len(self.parts) > 1:
            form += f", in {len(self.parts):,} files"
        clauses = [form]
        used = [f"{role} = {self.column_name(at)}" for role, at in roles.items() if at is not None]
        if used:
            clauses.append(f"columns {', '.join(used)}")
        if not self._numeric:
            unused = [self.column_name(at) for at in range(self.width) if at not in roles.values()]
            if unused:
                clauses.append(f"not using column {brief(', '.join(unused))}")
        if skipped:
            clauses.append(f"skipped {', '.join(skipped)}")
        return "; ".join(clauses)

    def _columns(self) -> str:
        if self.header is None:
            return f"it has no header, so give a number from 1 to {self.width}"
        return f"its columns are {brief(', '.join(filter(None, self.header)), 200)}"
