"""A table's rows in columns of text, and the checks that turn a column into ids or numbers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.events import MAX_TEXT
from stream_app.formats.cells import has_decimal_comma, to_number
from stream_app.graph.arrays import Floats, Ints

_SAMPLE = 200  # cells with a comma that are asked whether it is a decimal one


class BadNumberError(ValueError):
    """What is wrong with the cell at a position."""

    def __init__(self, at: int, fault: str) -> None:
        super().__init__(fault)
        self.at = at


@dataclass(frozen=True)
class Rows:
    """Some columns of some rows. `place` is what a row's number follows in a message, as in `a.csv line`."""

    place: str
    lines: np.ndarray
    cells: dict[int, pa.Array]

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def joined(cls, place: str, columns: Iterable[int], blocks: list["Rows"]) -> "Rows":
        cells = {at: joined([block.cells[at] for block in blocks]) for at in columns}
        return cls(place, np.concatenate([np.empty(0, np.int64), *(block.lines for block in blocks)]), cells)

    def where(self, keep: np.ndarray) -> "Rows":
        return Rows(self.place, self.lines[keep], {at: cells.filter(keep) for at, cells in self.cells.items()})

    def cell(self, row: int, column: int) -> str:
        return str(self.cells[column][row].as_py())

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.place} {self.lines[row]}: {message}")

    def texts(self, column: int, what: str, may_be_empty: bool = False) -> pa.Array:
        """A column of ids or labels."""
        cells = self.cells[column]
        sizes = lengths(cells)
        if not may_be_empty and not sizes.all():
            raise self.error(int(sizes.argmin()), f"the {what} is empty; fill it in or remove the row")
        for row in np.flatnonzero(sizes > MAX_TEXT).tolist():
            if len(cell := self.cell(row, column)) > MAX_TEXT:
                raise self.error(row, f"{what} {brief(cell)} has {len(cell):,} characters; the limit is {MAX_TEXT:,}")
        return cells


def joined(parts: list[pa.Array]) -> pa.Array:
    return pa.concat_arrays(parts) if parts else pa.array([], pa.large_string())


def lengths(cells: pa.Array) -> np.ndarray:
    """Each cell's length in bytes."""
    return np.asarray(pc.binary_length(cells))


def coded(cells: pa.Array) -> tuple[Ints, list[str]]:
    """The distinct cells in order of appearance, after each cell's position among them."""
    encoded = cells.dictionary_encode()
    return np.asarray(encoded.indices), encoded.dictionary.to_pylist()


def decimal_commas(columns: Iterable[pa.Array]) -> bool:
    """Whether a number in these columns has a comma that cannot be marking thousands."""
    samples = (cells.filter(pc.match_substring(cells, ","))[:_SAMPLE] for cells in columns)
    return any(has_decimal_comma(cell) for sample in samples for cell in sample.to_pylist())


def numbers(cells: pa.Array, among_decimal_commas: bool) -> Floats:
    """A column as numbers, or a `BadNumberError` for the first cell that is none."""
    if not among_decimal_commas:
        try:
            return np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    encoded = cells.dictionary_encode()
    values = np.empty(len(encoded.dictionary))
    for code, cell in enumerate(encoded.dictionary):
        try:
            values[code] = to_number(cell.as_py(), among_decimal_commas)
        except ValueError as fault:
            raise BadNumberError(pc.index(encoded.indices, code).as_py(), str(fault)) from None
    return values[np.asarray(encoded.indices)]
