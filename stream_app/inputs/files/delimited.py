"""A table in delimited text.

Its layout is worked out from its first lines, and every later row must fit it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from stream_app.errors import InputError, brief
from stream_app.inputs.files.arrow import among, matching, taken
from stream_app.inputs.files.cells import COMMENT, split
from stream_app.inputs.files.columns import VERTEX, Column
from stream_app.inputs.files.layout import (
    SEPARATORS,
    Layout,
    Row,
    filled,
    find_separator,
    find_start,
    usual_width,
    with_list_columns,
)
from stream_app.inputs.files.lines import Lines, line_blocks
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import Files, name_of
from stream_app.inputs.files.splitting import Cells, cell_blocks
from stream_app.inputs.files.summary import count
from stream_app.inputs.files.table import PART, Table

MAX_COLUMNS = 250_000
_HEAD = 200  # rows from which the layout is worked out
_NO_ROW = r'(?i)^[\s\pZ]*([#%]|$)|^"?sep=."?\s*$'  # `sep=;` is a note that Excel reads
_like_heading = re.compile(r"(?i)(is|has)[_ ][a-z_ ]+|[a-z_ ]+[_ ]id").fullmatch
_like_json = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:').match
_with_dict = re.compile(r"""[^{]*?[^{\s,;|]([ \t,;|]) *\{(['"].*)?\}\s*""").fullmatch


class Delimited(Table):
    """CSV, TSV and the like.

    `comments` are the comment lines above the table. With `has_dicts`, the rows are in networkx's
    form, `a b {'weight': 2}`.
    """

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        super().__init__(files, layout, keys, numeric)
        self._skipped: Counter[str] = Counter()
        self._separator = layout.separator or ""
        self.has_dicts = False
        self.comments: list[str] = []
        self._head: list[Cells] = []  # the blocks that were read to work out the layout
        self._rest = (cells for part in range(len(self.parts)) for cells in self._cells(part))
        head = self._read_head()
        rows = [row for _, row in head]
        has_header = layout.header
        if self.has_dicts:
            has_header = False
        elif has_header is None and _parts_begin_alike(head):
            has_header = True
        start = find_start(rows, self._is_header, self._names_a_key, has_header, numeric)
        self._titles = rows[: start.titles]
        self._certain = start.certain
        self._first_line, self.first_row = head[start.titles]
        self._data_from = self._first_line + 1 if start.header else self._first_line
        self.header = self.first_row if start.header else None
        self._written_header = self.header or []
        if self.header:
            self.header = with_list_columns(self.header, rows[start.titles + 1 :])
            self.width = filled(self.header)
        else:
            min_width = 1 if numeric else 2
            self.width = max(usual_width(rows[start.titles :]), min_width)
        if not start.header and layout.header is not False and self.comments:
            self._take_commented_header(self.comments[-1])

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        min_width = max(needed, default=-1) + 1
        part = int(self._first_line // PART)
        places = list(range(self.width))  # where the current part has each column
        for block in chain(self._head, self._rest):
            cells = block.where(slice(np.searchsorted(block.lines, self._data_from), None))
            if len(cells.lines) and cells.lines[0] // PART > part:
                part = cells.lines[0] // PART
                cells, places = self._below_own_header(cells)
            cells = self._without_headers(cells)
            misfits = (cells.widths < min_width) | cells.filled_past(self.width)
            if misfits.any():
                raise self._misfit(cells, int(misfits.argmax()))
            columns = {at: cells.column(places[at]) for at in (*needed, *optional)}
            yield Rows(self.locate, cells.lines, columns)

    def sample(self, columns: Iterable[int]) -> dict[int, pa.Array]:
        skipped = self._skipped.copy()  # these rows will be counted when they are read
        cells = super().sample(columns)
        self._skipped = skipped
        return cells

    def confirm_start(self, first_row_is_data: bool) -> None:
        if not self._certain and first_row_is_data == (self.header is not None):
            doubt = f"cannot tell whether {brief(', '.join(self.first_row))} is a header or data"
            raise InputError(
                f"{self.locate(self._first_line)}: {doubt}; "
                f"pass {self._flag()} or {self._flag('no-')}"
            )

    def _form(self) -> tuple[str, list[str]]:
        names = {mark: name for name, mark in SEPARATORS.items()}
        separator = names.get(self._separator, self._separator)
        skipped = [count(n, what) for what, n in self._skipped.items() if n]
        if self._titles:
            skipped.append(
                f"{count(len(self._titles), 'title row')} "
                f"({brief(' '.join(self._titles[0]).strip())})"
            )
        return f"{separator}-separated, {'with a' if self.header else 'no'} header", skipped

    def _read_head(self) -> list[tuple[int, Row]]:
        """The first rows, each with its number."""
        head: list[tuple[int, Row]] = []
        for cells in self._rest:
            self._head.append(cells)
            wanted = min(len(cells.lines), _HEAD - len(head))
            head += [(cells.lines[at], cells.row(at)) for at in range(wanted)]
            if len(head) == _HEAD or sum(len(row) for _, row in head) > MAX_COLUMNS:
                break
        if not head:
            raise InputError(f"{self.name} holds no rows")
        return head

    def _cells(self, part: int) -> Iterator[Cells]:
        """The rows of one part, in blocks, from below the comments at its top."""
        blocks = line_blocks(self.parts[part])
        for block in blocks:
            rows = np.flatnonzero(~matching(block.texts, _NO_ROW))
            above = block.texts[: rows[0] if len(rows) else len(block.texts)]
            comments = taken(above, matching(above, r"^[\s\pZ]*[#%]"))
            self._skipped["comment line"] += len(comments)
            # Keep the first comments, and the last, which may be the header.
            first_comments = self.comments + comments[:_HEAD].to_pylist()
            self.comments = first_comments[: _HEAD - 1] + comments[-1:].to_pylist()
            if len(rows):
                break
        else:
            return
        first_line = block.first + int(rows[0])
        first_texts = taken(block.texts, rows[:_HEAD]).to_pylist()
        self._choose_separator(first_texts, PART * part + first_line)
        top = Lines(first_line, block.texts[rows[0] :], block.data)
        name = name_of(self.parts[part])
        max_splits = 2 if self.has_dicts else None
        for cells in cell_blocks(name, chain([top], blocks), self._separator, max_splits):
            self._skipped["comment line"] += cells.comments
            yield replace(cells, lines=cells.lines + PART * part)

    def _choose_separator(self, lines: list[str], number: int) -> None:
        if any(sum(map(line.count, SEPARATORS.values())) > 2 * MAX_COLUMNS for line in lines):
            raise InputError(
                f"{self.locate(number)}: the table is over the limit of {MAX_COLUMNS:,} columns"
            )
        if self._head:  # an earlier part has decided
            return
        if _like_json(lines[0]):
            raise InputError(f"{self.name} holds JSON; read it from a file named .jsonl or .json")
        dicts = [_with_dict(line) for line in lines]
        if dicts[0] and all(dicts) and not self._numeric:
            self.has_dicts = True
            self._separator = self._separator or dicts[0][1]
        self._separator = self._separator or find_separator(lines, self._is_header) or ""
        if not self._separator:
            fix = (
                "add a header"
                if self._numeric
                else f"pass --{self._layout.prefix}separator space or comma"
            )
            raise InputError(
                f"{self.name}: cannot tell whether spaces or commas separate the cells; {fix}"
            )

    def _is_header(self, row: Row) -> bool:
        if not self._numeric:
            return all(key.matches(row) for key in self._keys)
        if any(key.matches(row) for key in self._keys if key.chosen and key.position is None):
            return True
        if any(cell.lower() in ("vertex", "label") for cell in row):
            return True
        return len(row) > 1 and bool(VERTEX.matches(row[:1]))

    def _names_a_key(self, row: Row) -> bool:
        """Whether a row has a key's usual name, or a name such as `wallet_id` or `is_fraud`."""
        return any(key.matches(row) for key in self._keys) or any(map(_like_heading, row))

    def _take_commented_header(self, comment: str) -> None:
        """`numpy.savetxt` and SNAP put the header in a comment."""
        row = split(comment.lstrip("".join(COMMENT) + " ").replace('"', ""), self._separator)
        if filled(row) == self.width and self._is_header(row):
            self.header = row
            self._written_header = row
            self._certain = True
            self._skipped["comment line"] -= 1

    def _below_own_header(self, cells: Cells) -> tuple[Cells, list[int]]:
        """A later part's rows, and where it has each column.

        It may repeat the header in any order, or have none.
        """
        row = cells.row(0)[: self.width]
        header = (self.header or [])[: self.width]
        if not header or row == self._written_header[: self.width]:
            return cells, list(range(self.width))
        if sorted(row) == sorted(header):
            return cells.where(slice(1, None)), [row.index(name) for name in header]
        shared_names = (set(row) & set(header)) - {""}
        if self._is_header(row) or 2 * len(shared_names) >= len(header):
            theirs = (
                f"its columns, {brief(', '.join(row))}, are not those of the first part, "
                f"{brief(', '.join(header))}"
            )
            raise InputError(
                f"{self.locate(cells.lines[0])}: {theirs}; give each file its own flag"
            )
        return cells, list(range(self.width))

    def _without_headers(self, cells: Cells) -> Cells:
        """Drop repeats of the header, as in joined files, and refuse a header below data."""
        if self.header is not None:
            begin_alike = np.flatnonzero(among(cells.column(0), self.header[:1]))
            found = [at for at in begin_alike if cells.row(int(at)) == self._written_header]
            self._skipped["repeated header"] += len(found)
            return cells.where(~np.isin(np.arange(len(cells.lines)), found)) if found else cells
        if self._layout.header is None and not self._numeric:
            usual = "|".join(pattern for key in self._keys for pattern in key.usual)
            for at in np.flatnonzero(matching(cells.column(0), f"(?i)^({usual})$")):
                if self._is_header(cells.row(int(at))):
                    fix = f"move it to the top, or pass {self._flag('no-')}"
                    raise InputError(
                        f"{self.locate(cells.lines[at])}: this looks like a header; {fix}"
                    )
        return cells

    def _misfit(self, cells: Cells, at: int) -> InputError:
        row = cells.row(at)
        fix = "fix the row, and quote any cell that holds the separator"
        if cells.lines[at] == self._first_line:
            fix = "if this is a title, put # before it"
        elif self.header and cells.lines[at] == self._data_from and filled(row) > self.width:
            fix += ", or name every column in the header"
        if self.header is None and self._keys[0].role == "source":
            fix += "; for a vertex and its neighbours on each line, pass --format adjlist"
        found = (
            f"found {count(max(filled(row), 1), 'field')} ({brief(', '.join(row[:99]))}) where "
            f"others have {self.width}"
        )
        return InputError(f"{self.locate(cells.lines[at])}: {found}; {fix}")

    def _flag(self, negation: str = "") -> str:
        return f"--{negation}{self._layout.prefix}header"


def _parts_begin_alike(head: list[tuple[int, Row]]) -> bool:
    """Whether these numbered rows come from several parts that all have the same first row."""
    first_rows: dict[int, Row] = {}
    for number, row in head:
        first_rows.setdefault(number // PART, row)
    _, first_row = head[0]
    recurs_in_later_part = any(number >= PART and row == first_row for number, row in head[1:])
    return recurs_in_later_part and all(row == first_row for row in first_rows.values())
