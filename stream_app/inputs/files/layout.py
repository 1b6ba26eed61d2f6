"""Work out a text table's separator, title rows and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.inputs.files.cells import SPACE, is_number, split

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": SPACE}
MAX_TITLE_ROWS = 20

Row = list[str]

_is_truth = re.compile("true|false|yes|no", re.IGNORECASE).fullmatch
_names_list = re.compile("list|features|vector|embedding|values", re.IGNORECASE).search


@dataclass(frozen=True)
class Layout:
    """What the user says about a table; None leaves it to be worked out.

    `prefix` begins the names of its flags in messages, as in `--labels-header`.
    """

    separator: str | None = None
    header: bool | None = None
    prefix: str = ""


class Start(NamedTuple):
    """How many rows are titles, whether the next is a header, and whether that is certain."""

    titles: int
    header: bool
    certain: bool


def find_separator(lines: Sequence[str], is_header: Callable[[Row], bool]) -> str | None:
    """The separator that reveals a header, or else the first that cuts half of the lines.

    None if it is ambiguous.
    """
    tables = {
        separator: [_try_split(line, separator) for line in lines]
        for separator in SEPARATORS.values()
    }
    cutting = [separator for separator, rows in tables.items() if _half_are_cut(rows)]
    for separator in [*cutting, *(other for other in tables if other != SPACE)]:
        if any(len(row) > 1 and is_header(row) for row in tables[separator][:MAX_TITLE_ROWS]):
            return separator
    if cutting[:1] == [","] and all(
        re.fullmatch(r"\S+( +[^\s,]+)+ +-?\d+,\d+", line.strip()) for line in lines
    ):
        return None  # `a b 1,5`
    return cutting[0] if cutting else ","


def find_start(
    rows: Sequence[Row],
    is_header: Callable[[Row], bool],
    names_a_key: Callable[[Row], bool],
    said: bool | None,
    numeric: bool,
) -> Start:
    """Find where a table begins.

    `said` is whether the user said that there is a header, or None. In a `numeric` table, a first
    row without a number can only be a header.
    """
    if said is not False:
        for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
            if is_header(row) and not any(_like_data(above, rows[at + 1 :]) for above in rows[:at]):
                return Start(titles=at, header=True, certain=True)
    titles = _count_titles(rows)
    if said is not False and titles and _is_short_header(rows[titles - 1 :], names_a_key):
        return Start(titles - 1, header=True, certain=True)
    if said is not None:
        return Start(titles, header=said, certain=True)

    first = rows[titles]
    rest = rows[titles + 1 :]
    has_number = any(map(is_number, first))
    if numeric:
        return Start(titles, header=not has_number or _counts_columns(first, rest), certain=True)
    if _counts_columns(first, rest):
        first_two_columns = [row[:2] for row in rest]
        if first[0] == "" or not _recurs(first[:2], first_two_columns):
            return Start(titles, header=True, certain=True)
    if has_number or filled(first) < 2 or not rest or _recurs(first[:2], rest):
        return Start(titles, header=False, certain=True)

    # The first row has only words. Above a column of numbers, it is probably a header.
    if any(all(map(is_number, column)) for column in zip(*rest, strict=False)):
        return Start(titles, header=True, certain=False)

    # So it is if it has a column's usual name, or stands above a column of true and false.
    if names_a_key(first) or _heads_truths(first, rest):
        return Start(titles, header=True, certain=False)

    # Otherwise it is probably data, and certainly so if it holds codes like those below it.
    could_be_names = first[:2] == ["u", "v"] or all(
        re.fullmatch(r"[^\d]{3,}", cell) for cell in first[:2]
    )
    like_later_rows = any(_shape(row[:1]) == _shape(first[:1]) for row in rest)
    return Start(titles, header=False, certain=like_later_rows and not could_be_names)


def with_list_columns(header: Row, rows: Sequence[Row]) -> Row:
    """The header, with a name for each further number if its last column is a list of numbers.

    Rows can also be too long because of row names, or of commas in their numbers or texts. So the
    last name must say that it is a list, or two or more numbers with points must follow its own.

    >>> with_list_columns(["id", "vector"], [["a", "1", "2"], ["b", "3", "4"]])
    ['id', 'vector', 'vector_2']
    """
    width = filled(header)
    lists = [row[width - 1 : filled(row)] for row in rows if row != header]
    sizes = set(map(len, lists))
    if len(sizes) != 1 or max(sizes) < 2:
        return header
    name = header[width - 1]
    cells = [cell for numbers in lists for cell in numbers]
    are_fractions = max(sizes) > 2 and all("." in cell for numbers in lists for cell in numbers[1:])
    if not all(map(is_number, cells)) or not (_names_list(name) or are_fractions):
        return header
    return [*header[:width], *(f"{name}_{number}" for number in range(2, max(sizes) + 1))]


def filled(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of equally common ones, that of the later row."""
    return Counter(map(filled, reversed(rows))).most_common(1)[0][0]


def _half_are_cut(rows: Sequence[Row]) -> bool:
    """Whether a separator has cut at least half of the lines into cells."""
    cut = sum(len(row) > 1 and not row[0].endswith((",", ";")) for row in rows)
    return 2 * cut >= len(rows) and any(filled(row) > 1 for row in rows)


def _count_titles(rows: Sequence[Row]) -> int:
    width = usual_width(rows)
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if not _like_title(row, width, rows[at + 1 :]):
            return at
    return 0


def _is_short_header(rows: Sequence[Row], names_a_key: Callable[[Row], bool]) -> bool:
    """Whether the first row, which is too short for the others, has names rather than prose."""
    names = rows[0][: filled(rows[0])]
    if not 1 < len(names) < usual_width(rows[1:]) or all(not is_number(cell) for cell in rows[1]):
        return False
    if not all(name.isidentifier() for name in names):
        return False
    has_list = with_list_columns(names, rows[1:]) != names
    return names_a_key(names) or (has_list and len(names) > 2)


def _try_split(line: str, separator: str) -> Row:
    try:
        return split(line, separator)
    except csv.Error:
        return [line]


def _recurs(cells: Row, rows: Sequence[Row]) -> bool:
    """Whether any of the cells appears in the rows, as an id would and a heading would not."""
    wanted = set(cells) - {""}
    return any(not wanted.isdisjoint(row) for row in rows)


def _heads_truths(first: Row, rest: Sequence[Row]) -> bool:
    """Whether a word other than true and false stands above a column that has both, and no more."""
    for name, *cells in zip(first, *rest, strict=False):
        values = set(cells) - {""}
        if len(values) > 1 and all(map(_is_truth, values)) and name and not _is_truth(name):
            return True
    return False


def _like_data(row: Row, below: Sequence[Row]) -> bool:
    return filled(row) > 1 and bool(is_number(row[0]) or _recurs(row[:1], below))


def _like_title(row: Row, width: int, below: Sequence[Row]) -> bool:
    """Whether a row is words that do not fit the columns, above rows that hold numbers."""
    if filled(row) == width or is_number(row[0]) or _recurs(row[:1], below) or not below:
        return False
    if filled(row) == 1 and filled(below[0]) == width and not any(map(is_number, below[0])):
        return any(map(is_number, below[-1]))  # a header follows
    return len(" ".join(row).split()) > 1 and all(map(is_number, below[-1][:1]))


def _counts_columns(first: Row, rest: Sequence[Row]) -> bool:
    """Whether this is pandas's header for unnamed columns: 0, 1, 2 and so on.

    To be told from data, it must follow a blank cell, or stand above fractions or words.
    """
    names = first[1:] if first[0] == "" else first
    if len(names) < 2 or names != [str(i) for i in range(len(names))]:
        return False
    columns = list(zip(*(row[:2] for row in rest), strict=False))
    words = any(not any(map(is_number, column)) for column in columns)
    return first[0] == "" or words or (bool(rest) and all("." in row[0] for row in rest))


def _shape(cells: Row) -> list[str]:
    """The cells with `a` for each letter and `0` for each number, so `AB-123` is `aa-0`."""
    return [re.sub(r"\d+", "0", re.sub(r"[^\W\d]", "a", cell)) for cell in cells]
