"""What edge, label, feature and point files have in common: named columns, and rows in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import joined
from stream_app.formats.columns import Column, is_unnamed
from stream_app.formats.layout import Layout, Row
from stream_app.formats.rows import Rows
from stream_app.formats.source import Files, extension, name_of, parts
from stream_app.formats.summary import count

PART = 1 << 40  # a row's number counts the files before its own in these


def open_table(files: Files, layout: Layout, keys: Sequence[Column], numeric: bool = False) -> "Table":
    """Open a file, or the parts of a table.

    A row that names all the `keys` columns is a header; in a `numeric` table, so is one that names any.
    """
    from stream_app.formats.delimited import Delimited
    from stream_app.formats.parquet import EXTENSIONS, Parquet

    return (Parquet if extension(parts(files)[0]) in EXTENSIONS else Delimited)(files, layout, keys, numeric)


class Table(ABC):
    """A table's header, and its rows in one pass. `first_row` is the header, or else the first row of data."""

    header: Row | None
    first_row: Row
    width: int
    unit = "line"

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        self.name, self.parts = name_of(files), parts(files)
        self._layout, self._keys, self._numeric = layout, keys, numeric

    @abstractmethod
    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        """Yield some columns. A row must reach the `needed` ones, and may stop short of the `optional`."""

    @abstractmethod
    def _form(self) -> tuple[str, list[str]]:
        """How the table is stored, and what was skipped."""

    def confirm_start(self, first_row_is_data: bool) -> None:  # noqa: B027 - a stored header leaves no doubt
        """Refuse a first row that was taken on trust, if the whole file does not bear that out."""

    def is_text(self, at: int) -> bool:
        """Whether the file itself says that a column holds text, though it may look like numbers."""
        return False

    def read(self, *needed: int | None, optional: Sequence[int] = ()) -> Rows:
        """Some columns of all rows."""
        columns = [at for at in needed if at is not None]
        blocks = list(self.blocks(columns, optional))
        lines = np.concatenate([np.empty(0, np.int64), *(block.lines for block in blocks)])
        return Rows(self.locate, lines, {at: joined([b.cells[at] for b in blocks]) for at in (*columns, *optional)})

    def locate(self, number: int) -> str:
        return f"{name_of(self.parts[number // PART])} {self.unit} {number % PART}"

    def find(self, column: Column) -> int | None:
        """Where a column is, by the user's choice or else its usual names."""
        if column.position is not None:
            if column.position >= self.width:
                raise InputError(f"{self.name} has {count(self.width, 'column')}; {column.flag} is {column.chosen}")
            return column.position
        found = column.matches(self.header or [])
        if len(found) > 1:
            names = " and ".join(f"{self.column_name(i)} (column {i + 1})" for i in found[:3])
            fix = "rename one" if self._numeric and not column.prefix else f"choose with {column.flag}"
            raise InputError(f"{self.name}: {names} could each be the {column.role}; {fix}")
        if not found and column.chosen is not None:
            raise InputError(f"{self.name} has no column {brief(column.chosen)} for {column.flag}; {self._columns()}")
        return found[0] if found else None

    def find_keys(self, taken: Iterable[int | None] = ()) -> list[int]:
        """Where the key columns are. Those without a known name are the columns left over, if that leaves no choice."""
        found = [self.find(column) for column in self._keys]
        used = {*found, *taken}
        free = [i for i in range(self.width) if i not in used and not self.is_unnamed(i)]
        if self.is_unnamed(0) and 0 not in used and len(free) < found.count(None):
            free.insert(0, 0)
        flags = " and ".join(column.flag for column, at in zip(self._keys, found, strict=True) if at is None)
        if flags and (len(free) < found.count(None) or (self.header and len(free) > found.count(None))):
            raise InputError(f"{self.name}: cannot tell which columns to read; pass {flags} ({self._columns()})")
        places = [free.pop(0) if at is None else at for at in found]
        if len(set(places)) < len(places):
            raise InputError(f"{self.name}: {' and '.join(key.flag for key in self._keys)} name the same column")
        return places

    def is_unnamed(self, at: int) -> bool:
        """Whether a column is headed as the index of a saved data frame is."""
        return self.header is not None and is_unnamed(self.header[at])

    def column_name(self, at: int) -> str:
        return brief(self.header[at]) if self.header and self.header[at] else str(at + 1)

    def describe(self, roles: dict[str, int | None]) -> str:
        """Say how the table was read, and what was passed over."""
        form, skipped = self._form()
        said = [form + f", in {len(self.parts):,} files" * (len(self.parts) > 1)]
        if used := [f"{role} = {self.column_name(at)}" for role, at in roles.items() if at is not None]:
            said.append(f"columns {', '.join(used)}")
        if not self._numeric and (unused := [at for at in range(self.width) if at not in roles.values()]):
            said.append(f"not using column {brief(', '.join(map(self.column_name, unused)))}")
        return "; ".join([*said, f"skipped {', '.join(skipped)}"] if skipped else said)

    def _columns(self) -> str:
        if self.header is None:
            return f"it has no header, so give a number from 1 to {self.width}"
        return f"its columns are {brief(', '.join(self.header), 200)}"
