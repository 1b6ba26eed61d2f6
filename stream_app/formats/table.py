"""The one reader of delimited text, under edge, label and point files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from stream_app.errors import InputError, brief
from stream_app.events import MAX_TEXT
from stream_app.formats.cells import COMMENT, has_decimal_comma, split, to_number
from stream_app.formats.columns import Column
from stream_app.formats.layout import (
    SEPARATORS,
    Layout,
    Row,
    filled,
    find_separator,
    find_start,
    usual_width,
)
from stream_app.formats.rows import Rows
from stream_app.formats.source import File, name_of, text_lines
from stream_app.formats.summary import count

_HEAD = 200  # lines from which the layout is worked out


class Table:
    """A table's header, and its rows in one pass.

    A row that names all the `keys` columns is a header; in a `numeric` table, so is one that names any.
    """

    def __init__(self, path: File, layout: Layout, keys: Sequence[Column], numeric: bool = False) -> None:
        self.name = name_of(path)
        self._layout, self._keys, self._numeric = layout, keys, numeric
        self._skipped: Counter[str] = Counter()
        lines = text_lines(path)
        head, comment = self._read_head(lines)
        self._separator = layout.separator or self._find_separator([line for _, line in head])
        self._rest = self._records(chain(head, lines))
        self._head = list(islice(self._rest, _HEAD))
        if not self._head:
            raise InputError(f"{self.name} holds no rows")
        rows = [row for _, row in self._head]
        start = find_start(rows, self._is_header, layout.header, numeric)
        self._titles = self._head[: start.titles]
        self._first, self._certain = self._head[start.titles], start.certain
        del self._head[: start.titles + start.header]
        self.header = self._first[1] if start.header else None
        self.width = filled(self.header) if self.header else max(usual_width(rows[start.titles :]), 2 - numeric)
        if not start.header and layout.header is not False:
            self._take_commented_header(comment)
        self._decimal_comma = any(has_decimal_comma(cell) for row in rows[start.titles :] for cell in row)

    def find(self, column: Column) -> int | None:
        """Where a column is, by the user's choice or else its usual names."""
        if column.position is not None:
            if column.position >= self.width:
                raise InputError(f"{self.name} has {count(self.width, 'column')}; {column.flag} is {column.chosen}")
            return column.position
        found = column.matches(self.header or [])
        if len(found) > 1:
            names = " and ".join(f"{self.column_name(i)} (column {i + 1})" for i in found[:3])
            fix = "rename one" if self._numeric else f"choose with {column.flag}"
            raise InputError(f"{self.name}: {names} could each be the {column.role}; {fix}")
        if not found and column.chosen is not None:
            raise InputError(f"{self.name} has no column {brief(column.chosen)} for {column.flag}; {self._columns()}")
        return found[0] if found else None

    def find_keys(self, taken: Iterable[int | None] = ()) -> list[int]:
        """Where the key columns are. Those without a known name are the columns left over, if that leaves no choice."""
        found = [self.find(column) for column in self._keys]
        used = {*found, *taken}
        free = [i for i in range(self.width) if i not in used and (self.header is None or self.header[i])]
        if self.header and self.header[0] == "" and 0 not in used and len(free) < found.count(None):
            free.insert(0, 0)  # pandas leaves its index unnamed
        flags = " and ".join(column.flag for column, at in zip(self._keys, found, strict=True) if at is None)
        if flags and (len(free) < found.count(None) or (self.header and len(free) > found.count(None))):
            raise InputError(f"{self.name}: cannot tell which columns to read; pass {flags} ({self._columns()})")
        places = [free.pop(0) if at is None else at for at in found]
        if len(set(places)) < len(places):
            raise InputError(f"{self.name}: {' and '.join(key.flag for key in self._keys)} name the same column")
        return places

    def rows(self, *needed: int | None) -> Iterator[tuple[int, Row]]:
        """Yield each row of data with its line number. A row reaches the `needed` columns and fits the table."""
        least = max((at + 1 for at in needed if at is not None), default=0)
        header, width = self.header, self.width
        watch = header is None and self._layout.header is None and not self._numeric
        usual = re.compile("|".join(f"(?:{pattern})" for key in self._keys for pattern in key.usual), re.I).fullmatch
        for number, row in chain(self._head, self._rest):
            if len(row) != width and (len(row) < least or filled(row) > width):
                raise self._misfit(number, row)
            if row == header:
                self._skipped["repeated header"] += 1
            elif watch and usual(row[0]) and self._is_header(row):
                raise self.error(number, f"this looks like a header; move it to the top, or pass {self._flag('no-')}")
            else:
                yield number, row

    def read(self, *needed: int | None) -> Rows:
        """The `needed` columns of all rows."""
        rows = list(self.rows(*needed))
        cells = {at: pa.array([row[at] for _, row in rows], pa.large_string()) for at in needed if at is not None}
        return Rows(f"{self.name} line", np.array([number for number, _ in rows], np.int64), cells)

    def confirm_start(self, first_row_is_data: bool) -> None:
        """Refuse a first row that was taken on trust, if the whole file does not bear that out."""
        if not self._certain and first_row_is_data == (self.header is not None):
            number, row = self._first
            flags = f"{self._flag()} or {self._flag('no-')}"
            raise self.error(number, f"cannot tell whether {brief(', '.join(row))} is a header or data; pass {flags}")

    @property
    def first_row(self) -> Row:
        """The first row below any title, be it the header or data."""
        return self._first[1]

    def text(self, number: int, cell: str, what: str) -> str:
        """Check a cell that holds an id or a label."""
        if not cell:
            raise self.error(number, f"the {what} is empty; fill it in or remove the row")
        if len(cell) > MAX_TEXT:
            raise self.error(number, f"{what} {brief(cell)} has {len(cell):,} characters; the limit is {MAX_TEXT:,}")
        return cell

    def number(self, cell: str) -> float:
        """Read a number, or raise a `ValueError` that says what is wrong with the cell."""
        return to_number(cell, self._decimal_comma)

    def column_name(self, at: int) -> str:
        return brief(self.header[at]) if self.header and self.header[at] else str(at + 1)

    def describe(self, roles: dict[str, int | None]) -> str:
        """Say how the table was read, and what was passed over."""
        separator = next((name for name, mark in SEPARATORS.items() if mark == self._separator), self._separator)
        used = [f"{role} = {self.column_name(at)}" for role, at in roles.items() if at is not None]
        parts = [f"{separator}-separated, {'with a' if self.header else 'no'} header"]
        if used:
            parts.append(f"columns {', '.join(used)}")
        unused = [self.column_name(at) for at in range(self.width) if at not in roles.values()]
        if unused and not self._numeric:
            parts.append(f"not using column {brief(', '.join(unused))}")
        skipped = [count(n, what) for what, n in self._skipped.items()]
        if self._titles:
            skipped.append(f"{count(len(self._titles), 'title row')} ({brief(' '.join(self._titles[0][1]).strip())})")
        return "; ".join([*parts, f"skipped {', '.join(skipped)}"] if skipped else parts)

    def error(self, number: int, message: str) -> InputError:
        return InputError(f"{self.name} line {number}: {message}")

    def _read_head(self, lines: Iterator[tuple[int, str]]) -> tuple[list[tuple[int, str]], str]:
        """The first lines from the first row on, and the comment just above them."""
        comment = ""
        for number, line in lines:
            if line.lstrip().startswith(COMMENT):
                comment = line
                self._skipped["comment line"] += 1
            elif line.strip() and not re.fullmatch(r'"?sep=."?\s*', line, re.I):  # a note that Excel reads
                return [(number, line), *islice(lines, _HEAD)], comment
        return [], comment

    def _find_separator(self, lines: list[str]) -> str:
        rows = [line for line in lines if line.strip() and not line.lstrip().startswith(COMMENT)]
        if separator := find_separator(rows, self._is_header):
            return separator
        fix = "add a header" if self._numeric else f"pass --{self._layout.prefix}separator space or comma"
        raise InputError(f"{self.name}: cannot tell whether spaces or commas separate the cells; {fix}")

    def _records(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
        more = (line for _, line in lines)
        for number, line in lines:
            if line.lstrip().startswith(COMMENT):
                self._skipped["comment line"] += 1
                continue
            try:
                row = split(line, self._separator, more)
            except csv.Error as error:
                raise self.error(number, f"a quote is misplaced or never closed ({error})") from error
            if any(row):
                yield number, row

    def _is_header(self, row: Row) -> bool:
        if self._numeric:
            named = [key for key in self._keys if key.chosen and key.position is None]
            return any(key.matches(row) for key in named) or any(cell.lower() in ("vertex", "label") for cell in row)
        return all(key.matches(row) for key in self._keys)

    def _take_commented_header(self, comment: str) -> None:
        """`numpy.savetxt` and SNAP put the header in a comment."""
        row = split(comment.lstrip("#% ").replace('"', ""), self._separator)
        if filled(row) == self.width and self._is_header(row):
            self.header, self._certain = row, True
            self._skipped -= Counter(["comment line"])

    def _misfit(self, number: int, row: Row) -> InputError:
        found = f"found {count(max(filled(row), 1), 'field')} ({brief(', '.join(row))}) where others have {self.width}"
        if number == self._first[0]:
            return self.error(number, f"{found}; if this is a title, put # before it")
        return self.error(number, f"{found}; fix the row, and quote any cell that holds the separator")

    def _flag(self, negation: str = "") -> str:
        return f"--{negation}{self._layout.prefix}header"

    def _columns(self) -> str:
        if self.header is None:
            return f"it has no header, so give a number from 1 to {self.width}"
        return f"its columns are {brief(', '.join(self.header), 200)}"
