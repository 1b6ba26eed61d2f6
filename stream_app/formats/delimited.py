"""A table in delimited text. Its layout is worked out from its first lines, and every later row must fit it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import among, matching, taken
from stream_app.formats.cells import COMMENT, split
from stream_app.formats.columns import VERTEX, Column
from stream_app.formats.layout import SEPARATORS, Layout, Row, filled, find_separator, find_start, usual_width
from stream_app.formats.lines import Lines, line_blocks
from stream_app.formats.rows import Rows
from stream_app.formats.source import Files, name_of
from stream_app.formats.splitting import Cells, cell_blocks
from stream_app.formats.summary import count
from stream_app.formats.table import PART, Table

MAX_COLUMNS = 250_000
_HEAD = 200  # rows from which the layout is worked out
_NO_ROW = r'(?i)^[\s\pZ]*([#%]|$)|^"?sep=."?\s*$'  # `sep=;` is a note that Excel reads
_with_dict = re.compile(r"""[^{]*?[^{\s,;|]([ \t,;|]) *\{(['"].*)?\}\s*""").fullmatch


class Delimited(Table):
    """`comment` is the text of the comments above the table. With `has_dicts`, rows are `a b {'weight': 2}`."""

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        super().__init__(files, layout, keys, numeric)
        self._skipped: Counter[str] = Counter()
        self._separator, self.has_dicts, self.comments = layout.separator or "", False, list[str]()
        self._rest = (cells for part in range(len(self.parts)) for cells in self._cells(part))
        self._head: list[Cells] = []
        head: list[tuple[int, Row]] = []
        for cells in self._rest:
            self._head.append(cells)
            head += [(cells.lines[at], cells.row(at)) for at in range(min(len(cells.lines), _HEAD - len(head)))]
            if len(head) == _HEAD or sum(len(row) for _, row in head) > MAX_COLUMNS:
                break
        if not head:
            raise InputError(f"{self.name} holds no rows")
        rows, said = [row for _, row in head], layout.header
        if said is None and any(line >= PART and row == rows[0] for line, row in head[1:]):
            said = len({tuple(row) for row in {line // PART: row for line, row in head[::-1]}.values()}) == 1 or None
        start = find_start(rows, self._is_header, False if self.has_dicts else said, numeric)
        self._titles, self._certain = rows[: start.titles], start.certain
        self._first_line, self.first_row = head[start.titles]
        self._data_from = self._first_line + start.header
        self.header = self.first_row if start.header else None
        self.width = filled(self.header) if self.header else max(usual_width(rows[start.titles :]), 2 - numeric)
        if not start.header and layout.header is not False and self.comments:
            self._take_commented_header(self.comments[-1])

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        least, part, places = max(needed, default=-1) + 1, int(self._first_line // PART), list(range(self.width))
        for block in chain(self._head, self._rest):
            cells = block.where(slice(np.searchsorted(block.lines, self._data_from), None))
            if len(cells.lines) and cells.lines[0] // PART > part:
                part = cells.lines[0] // PART
                cells, places = self._below_own_header(cells)
            cells = self._without_headers(cells)
            if (misfits := (cells.widths < least) | cells.filled_past(self.width)).any():
                raise self._misfit(cells, int(misfits.argmax()))
            yield Rows(self.locate, cells.lines, {at: cells.column(places[at]) for at in (*needed, *optional)})

    def confirm_start(self, first_row_is_data: bool) -> None:
        if not self._certain and first_row_is_data == (self.header is not None):
            doubt = f"cannot tell whether {brief(', '.join(self.first_row))} is a header or data"
            raise InputError(f"{self.locate(self._first_line)}: {doubt}; pass {self._flag()} or {self._flag('no-')}")

    def _form(self) -> tuple[str, list[str]]:
        separator = next((name for name, mark in SEPARATORS.items() if mark == self._separator), self._separator)
        skipped = [count(n, what) for what, n in self._skipped.items() if n]
        if self._titles:
            skipped.append(f"{count(len(self._titles), 'title row')} ({brief(' '.join(self._titles[0]).strip())})")
        return f"{separator}-separated, {'with a' if self.header else 'no'} header", skipped

    def _cells(self, part: int) -> Iterator[Cells]:
        blocks = line_blocks(self.parts[part])
        for block in blocks:
            rows = np.flatnonzero(~matching(block.texts, _NO_ROW))
            above = block.texts[: rows[0] if len(rows) else len(block.texts)]
            comments = taken(above, matching(above, r"^[\s\pZ]*[#%]"))
            self._skipped["comment line"] += len(comments)
            self.comments = (self.comments + comments[:_HEAD].to_pylist())[: _HEAD - 1] + comments[-1:].to_pylist()
            if len(rows):
                break
        else:
            return
        self._choose_separator(taken(block.texts, rows[:_HEAD]).to_pylist(), PART * part + block.first + rows[0])
        top = Lines(block.first + int(rows[0]), block.texts[rows[0] :], block.data)
        name = name_of(self.parts[part])
        for cells in cell_blocks(name, chain([top], blocks), self._separator, 2 if self.has_dicts else None):
            self._skipped["comment line"] += cells.comments
            yield replace(cells, lines=cells.lines + PART * part)

    def _choose_separator(self, lines: list[str], number: int) -> None:
        if any(sum(map(line.count, SEPARATORS.values())) > 2 * MAX_COLUMNS for line in lines):
            raise InputError(f"{self.locate(number)}: the table is over the limit of {MAX_COLUMNS:,} columns")
        if self._head:
            return
        dicts = [_with_dict(line) for line in lines]
        if dicts[0] and all(dicts) and not self._numeric:
            self.has_dicts, self._separator = True, self._separator or dicts[0][1]
        self._separator = self._separator or find_separator(lines, self._is_header) or ""
        if not self._separator:
            fix = "add a header" if self._numeric else f"pass --{self._layout.prefix}separator space or comma"
            raise InputError(f"{self.name}: cannot tell whether spaces or commas separate the cells; {fix}")

    def _is_header(self, row: Row) -> bool:
        if not self._numeric:
            return all(key.matches(row) for key in self._keys)
        named = any(key.matches(row) for key in self._keys if key.chosen and key.position is None)
        return (
            named
            or any(cell.lower() in ("vertex", "label") for cell in row)
            or (len(row) > 1 and bool(VERTEX.matches(row[:1])))
        )

    def _take_commented_header(self, comment: str) -> None:
        """`numpy.savetxt` and SNAP put the header in a comment."""
        row = split(comment.lstrip("".join(COMMENT) + " ").replace('"', ""), self._separator)
        if filled(row) == self.width and self._is_header(row):
            self.header, self._certain = row, True
            self._skipped["comment line"] -= 1

    def _below_own_header(self, cells: Cells) -> tuple[Cells, list[int]]:
        """A later part's rows, and where it has each column. It may repeat the header in any order, or have none."""
        row, header = cells.row(0)[: self.width], (self.header or [])[: self.width]
        if row != header and sorted(row) == sorted(header):
            return cells.where(slice(1, None)), [row.index(name) for name in header]
        if header and row != header and (self._is_header(row) or 2 * len(set(row) & set(header) - {""}) >= len(header)):
            theirs = (
                f"its columns, {brief(', '.join(row))}, are not those of the first part, {brief(', '.join(header))}"
            )
            raise InputError(f"{self.locate(cells.lines[0])}: {theirs}; give each file its own flag")
        return cells, list(range(self.width))

    def _without_headers(self, cells: Cells) -> Cells:
        """Drop repeats of the header, as in files that were joined, and refuse a header below data."""
        if self.header is not None:
            found = [
                at
                for at in np.flatnonzero(among(cells.column(0), self.header[:1]))
                if cells.row(int(at)) == self.header
            ]
            self._skipped["repeated header"] += len(found)
            return cells.where(~np.isin(np.arange(len(cells.lines)), found)) if found else cells
        if self._layout.header is None and not self._numeric:
            usual = "|".join(pattern for key in self._keys for pattern in key.usual)
            for at in np.flatnonzero(matching(cells.column(0), f"(?i)^({usual})$")):
                if self._is_header(cells.row(int(at))):
                    fix = f"move it to the top, or pass {self._flag('no-')}"
                    raise InputError(f"{self.locate(cells.lines[at])}: this looks like a header; {fix}")
        return cells

    def _misfit(self, cells: Cells, at: int) -> InputError:
        row, fix = cells.row(at), "fix the row, and quote any cell that holds the separator"
        if cells.lines[at] == self._first_line:
            fix = "if this is a title, put # before it"
        if self.header is None and self._keys[0].role == "source":
            fix += "; for a vertex and its neighbours on each line, pass --format adjlist"
        found = (
            f"found {count(max(filled(row), 1), 'field')} ({brief(', '.join(row[:99]))}) where others have {self.width}"
        )
        return InputError(f"{self.locate(cells.lines[at])}: {found}; {fix}")

    def _flag(self, negation: str = "") -> str:
        return f"--{negation}{self._layout.prefix}header"
