"""Work out from a table's first lines how it is laid out: its separator, its title rows and its header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.formats.cells import SPACE, is_number, split

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": SPACE}
MAX_TITLE_ROWS = 20

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """What the user says about a table; None leaves it to be worked out. Messages name flags with `prefix`."""

    separator: str | None = None
    header: bool | None = None
    prefix: str = ""


class Start(NamedTuple):
    """How many rows are titles, whether the next is a header, and whether that is certain."""

    titles: int
    header: bool
    certain: bool


def find_separator(lines: Sequence[str], is_header: Callable[[Row], bool]) -> str | None:
    """The separator that reveals a header, or else the first that cuts half of the lines. None if it is ambiguous."""
    tables = {separator: [_try_split(line, separator) for line in lines] for separator in SEPARATORS.values()}
    cutting = [
        separator
        for separator, rows in tables.items()
        if 2 * sum(len(row) > 1 and not row[0].endswith((",", ";")) for row in rows) >= len(rows)
        and any(filled(row) > 1 for row in rows)
    ]
    for separator in [*cutting, *(other for other in tables if other != SPACE)]:
        if any(len(row) > 1 and is_header(row) for row in tables[separator][:MAX_TITLE_ROWS]):
            return separator
    if cutting[:1] == [","] and all(re.fullmatch(r"\S+( +[^\s,]+)+ +-?\d+,\d+", line.strip()) for line in lines):
        return None  # `a b 1,5`
    return cutting[0] if cutting else ","


def find_start(rows: Sequence[Row], is_header: Callable[[Row], bool], said: bool | None, numeric: bool) -> Start:
    """Find where a table begins. In a `numeric` table, a first row without a number can only be a header."""
    if said is not False:
        for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
            if is_header(row) and not any(_like_data(above, rows[at + 1 :]) for above in rows[:at]):
                return Start(at, True, True)
    width = usual_width(rows)
    at = next((i for i, row in enumerate(rows[:MAX_TITLE_ROWS]) if not _like_title(row, width, rows[i + 1 :])), 0)
    first, rest = rows[at], rows[at + 1 :]
    if said is not None:
        return Start(at, said, True)
    if numeric:
        return Start(at, not any(map(is_number, first)) or _counts_columns(first, rest), True)
    if _counts_columns(first, rest) and (first[0] == "" or not _recurs(first[:2], [row[:2] for row in rest])):
        return Start(at, True, True)
    if any(map(is_number, first)) or filled(first) < 2 or not rest or _recurs(first[:2], rest):
        return Start(at, False, True)
    if any(all(map(is_number, column)) for column in zip(*rest, strict=False)):
        return Start(at, True, False)
    coded = not all(re.fullmatch(r"[^\d]{3,}", cell) for cell in first[:2]) and first[:2] != ["u", "v"]
    return Start(at, False, coded and any(_shape(row[:1]) == _shape(first[:1]) for row in rest))


def filled(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of equally common ones, that of the later row."""
    return Counter(map(filled, reversed(rows))).most_common(1)[0][0]


def _try_split(line: str, separator: str) -> Row:
    try:
        return split(line, separator)
    except csv.Error:
        return [line]


def _recurs(cells: Row, rows: Sequence[Row]) -> bool:
    wanted = set(cells) - {""}
    return any(not wanted.isdisjoint(row) for row in rows)


def _like_data(row: Row, below: Sequence[Row]) -> bool:
    return filled(row) > 1 and bool(is_number(row[0]) or _recurs(row[:1], below))


def _like_title(row: Row, width: int, below: Sequence[Row]) -> bool:
    """Words that do not fit the columns, above rows that are told from them by holding numbers or being wider."""
    if filled(row) == width or is_number(row[0]) or _recurs(row[:1], below) or not below:
        return False
    if filled(row) == 1 and filled(below[0]) == width and not any(map(is_number, below[0])):
        return any(map(is_number, below[-1]))  # a header follows
    return len(" ".join(row).split()) > 1 and all(map(is_number, below[-1][:1]))


def _counts_columns(first: Row, rest: Sequence[Row]) -> bool:
    """Whether this is pandas's header for unnamed columns: 0, 1, 2, after a blank, or above fractions or words."""
    names = first[1:] if first[0] == "" else first
    if len(names) < 2 or names != [str(i) for i in range(len(names))]:
        return False
    columns = list(zip(*(row[:2] for row in rest), strict=False))
    words = any(not any(map(is_number, column)) for column in columns)
    return first[0] == "" or words or (bool(rest) and all("." in row[0] for row in rest))


def _shape(cells: Row) -> list[str]:
    return [re.sub(r"\d+", "0", re.sub(r"[^\W\d]", "a", cell)) for cell in cells]
