"""A table's rows in columns of text, and the checks that turn a column into ids or numbers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stream_app.errors import InputError, brief
from stream_app.events import MAX_TEXT
from stream_app.graph.arrays import Floats
from stream_app.inputs.files.arrow import coded, lengths, matching, taken, to_numpy
from stream_app.inputs.files.cells import to_number

_WITH_COMMA = r"^[+-]?([0-9]+,[0-9]*|,[0-9]+)([eE][+-]?[0-9]+)?$"
_GROUPED = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"


class BadNumberError(ValueError):
    """A cell that is not a number. `at` is its position in its column."""

    def __init__(self, at: int, fault: str) -> None:
        super().__init__(fault)
        self.at = at


@dataclass(frozen=True)
class Rows:
    """Some columns of some rows.

    `cells` holds the texts of each column. `lines` numbers the rows, and `locate` turns such a
    number into a place, as in `a.csv line 3`.
    """

    locate: Callable[[int], str]
    lines: np.ndarray
    cells: dict[int, pa.Array]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, which: np.ndarray) -> "Rows":
        """The rows at some positions, or under a mask."""
        columns = {at: taken(cells, which) for at, cells in self.cells.items()}
        return Rows(self.locate, self.lines[which], columns)

    def cell(self, row: int, column: int) -> str:
        return str(self.cells[column][row].as_py())

    def place(self, row: int) -> str:
        return self.locate(int(self.lines[row]))

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.place(row)}: {message}")

    def texts(self, column: int, what: str, may_be_empty: bool = False) -> pa.Array:
        """A column of ids or labels."""
        cells = self.cells[column]
        sizes = lengths(cells)
        if not may_be_empty and not sizes.all():
            raise self.error(
                int(sizes.argmin()), f"the {what} is empty; fill it in or remove the row"
            )
        for row in np.flatnonzero(sizes > MAX_TEXT).tolist():
            cell = self.cell(row, column)
            if len(cell) > MAX_TEXT:
                raise self.error(
                    row,
                    f"{what} {brief(cell)} has {len(cell):,} characters; the limit is {MAX_TEXT:,}",
                )
        return cells


def decimal_commas(columns: Iterable[pa.Array]) -> bool:
    """Whether a number in these columns has a comma that cannot be marking thousands."""
    for cells in columns:
        with_comma = taken(cells, matching(cells, _WITH_COMMA))
        if not matching(with_comma, _GROUPED).all():
            return True
    return False


def numbers(cells: pa.Array, among_decimal_commas: bool) -> Floats:
    """A column as numbers. Raises `BadNumberError` for the first cell that is not one."""
    if not among_decimal_commas:
        try:
            return to_numpy(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    codes, texts = coded(cells)
    values = np.empty(len(texts))
    for code, text in enumerate(texts):
        try:
            values[code] = to_number(text, among_decimal_commas)
        except ValueError as fault:
            raise BadNumberError(int((codes == code).argmax()), str(fault)) from None
    return values[codes]
