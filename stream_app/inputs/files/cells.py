"""Cut a line of a table into cells, read a cell as a number, and write a value as a cell.

A text that a spreadsheet would run as a formula is written in quotes behind an apostrophe, and read
back without it.

>>> to_cell("=1+1"), to_cell("-1")
('"\\'=1+1"', '-1')
>>> split(to_cell("=1+1") + ", b", ",")
['=1+1', 'b']
"""

import csv
import re
from collections.abc import Iterable, Iterator

SPACE = " "
COMMENT = ("#", "%")
# Typographic and full-width signs, and no-break spaces, with their plain forms.
_TYPESET = str.maketrans("−－．，\u00a0\u202f", "--.,  ")

is_number = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?").fullmatch

# 1,500 and 1.500 can each be read two ways.
_grouped = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
# Thousands that cannot be decimals: marked by spaces or apostrophes, marked twice, or followed by
# the other mark.
_thousands = re.compile(r"[+-]?[1-9]\d{0,2}([ '’.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?").fullmatch
# Negative amounts as ledgers print them: (3.25) and 3.25-.
_ledger_negative = re.compile(r"\(([0-9][0-9 '’.,]*)\)|([0-9][0-9 '’.,]*[.,][0-9]+)-").fullmatch
_like_formula = re.compile(r"'*([\t\r]|\s*[=+\-@＝＋－＠])").match
_needs_quotes = re.compile(r'[",;|\t\r\n]|^[\s#%\ufeff]|\s$').search


def to_cell(value: object) -> str:
    """Spell one value as a CSV cell."""
    text = "" if value is None else str(value)
    if _like_formula(text) and not is_number(text):
        text = "'" + text
    elif not _needs_quotes(text):
        return text
    return '"' + text.replace('"', '""') + '"'


def split(line: str, separator: str, more: Iterable[str] = ()) -> list[str]:
    """Cut a row into cells, without the spaces around them.

    `SPACE` stands for any run of white space.

    A quoted cell is kept exactly, and may run on into `more` lines. Bad quoting raises `csv.Error`.
    """
    if '"' not in line:
        return _words(line) if separator == SPACE else list(map(str.strip, line.split(separator)))
    taken = [line]

    def lines() -> Iterator[str]:
        yield line.replace("\t", SPACE).strip() if separator == SPACE else _without_padding(line)
        for following in more:
            taken.append(following)
            yield following

    cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True))
    row = "".join(taken)
    return [
        _exact(cell) if '"' + cell.replace('"', '""') + '"' in row else cell.strip()
        for cell in cells
    ]


def to_number(cell: str, among_decimal_commas: bool) -> float:
    """Read a number with a decimal point or comma. A `ValueError` says what is wrong with it.

    >>> [to_number(cell, False) for cell in ("1,25", "1,200.5", "1.200,5", "1 200", "−3")]
    [1.25, 1200.5, 1200.5, 1200.0, -3.0]
    >>> to_number("(1,200.5)", False), to_number("3,25-", True)
    (-1200.5, -3.25)
    """
    if not among_decimal_commas:
        try:
            return float(cell)
        except ValueError:
            pass
    cell = cell.translate(_TYPESET)
    negative = _ledger_negative(cell)
    if negative:
        return -to_number(negative[1] or negative[2], among_decimal_commas)
    if _grouped(cell):
        if ("," in cell) != among_decimal_commas:
            raise ValueError("is ambiguous, as its mark may be for thousands or for decimals")
    else:
        with_thousands = _thousands(cell)
        if with_thousands:
            mark = with_thousands[1]
            cell = cell.replace(mark, "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number" if cell else "is missing") from None


def _words(line: str) -> list[str]:
    """Split at white space. A no-break or wide space splits only a line that has no plain one."""
    parts = re.split(r"\s+", line, flags=re.ASCII)
    words = [part.strip() for part in parts if part.strip()]
    return words if len(words) > 1 else line.split()


def _without_padding(line: str) -> str:
    """Drop spaces after a row's last closing quote, which the csv module refuses."""
    return line if line.count('"') % 2 else line.rstrip(" \r\n")


def _exact(cell: str) -> str:
    """A quoted cell, without the apostrophe that `to_cell` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _like_formula(cell) else cell
