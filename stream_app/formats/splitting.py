"""Cut blocks of lines into cells. Arrow cuts them all at once, and the csv module redoes the rows with hard quoting."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError
from stream_app.formats.arrow import from_texts, joined, lengths, matching, taken, to_numpy
from stream_app.formats.cells import SPACE, split
from stream_app.formats.lines import Lines

_ODD_SPACE = r"[\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]"


@dataclass(frozen=True)
class Cells:
    """Rows of any widths: row i is on line `lines[i]`, and has the `widths[i]` cells of `flat` from `starts[i]`.

    `sizes` adds up the cells' lengths, and the last cell of `flat` is an empty one. `comments` were passed over.
    """

    lines: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    flat: pa.Array
    sizes: np.ndarray
    comments: int

    def where(self, keep: np.ndarray | slice) -> "Cells":
        return replace(self, lines=self.lines[keep], starts=self.starts[keep], widths=self.widths[keep])

    def row(self, at: int) -> list[str]:
        return list(self.flat.slice(self.starts[at], self.widths[at]).to_pylist())

    def column(self, at: int) -> pa.Array:
        """One cell of each row; an empty one where the row is too short."""
        return taken(self.flat, np.where(self.widths > at, self.starts + at, len(self.flat) - 1))

    def filled_past(self, width: int) -> np.ndarray:
        """Which rows hold anything after so many cells."""
        return self.sizes[self.starts + self.widths] > self.sizes[self.starts + np.minimum(self.widths, width)]


def cell_blocks(name: str, blocks: Iterable[Lines], separator: str, most: int | None = None) -> Iterator[Cells]:
    """The rows that are neither blank nor comments. With `most`, a row has at most so many cuts, and no quoting."""
    open_row = None
    for block in blocks:
        if open_row is not None:
            block = Lines(open_row.first, joined([open_row.texts, block.texts]), b'"#\x80')
        cells, done = _cut(name, block, separator, most)
        open_row = Lines(block.first + done, block.texts[done:], b"") if done < len(block.texts) else None
        yield cells
    if open_row is not None:
        raise InputError(f"{name} line {open_row.first}: a quote is never closed; is the file cut short?")


def _cut(name: str, block: Lines, separator: str, most: int | None) -> tuple[Cells, int]:
    """The block's rows, and how many lines they take. Any others belong to a row that the next block ends."""
    texts, quoted = block.texts, most is None and b'"' in block.data
    if separator == SPACE:
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts), max_splits=most)
    else:
        lists = pc.split_pattern(texts, separator, max_splits=most)
    flat = (pc.ascii_trim_whitespace if block.data.isascii() else pc.utf8_trim_whitespace)(lists.values)
    offsets = to_numpy(lists.offsets).astype(np.int64)
    starts, widths = offsets[:-1].copy(), np.diff(offsets)
    comment, hard = np.zeros((2, len(texts)), bool)
    if b"#" in block.data or b"%" in block.data:
        comment |= matching(texts, r"^[\s\pZ]*[#%]")
    if quoted:
        flat, hard = pc.ascii_trim(flat, '"'), ~matching(texts, _plainly_quoted(separator))
    if separator == SPACE and most is None and not block.data.isascii():
        hard |= matching(texts, _ODD_SPACE)

    extra: list[str] = []
    done, redo = len(texts), np.flatnonzero(hard & ~comment)
    for at, row, used in _hard_rows(name, block, redo, separator):
        if row is None:
            done = at
            break
        starts[at], widths[at] = len(flat) + len(extra), len(row)
        extra += row
        if used > 1:
            widths[at + 1 : at + used], comment[at + 1 : at + used] = 0, False
    widths[comment], widths[done:] = 0, 0
    flat = joined([flat, from_texts([*extra, ""])])
    sizes = np.concatenate(([0], lengths(flat).cumsum()))
    cells = Cells(block.first + np.arange(len(texts)), starts, widths, flat, sizes, int(comment[:done].sum()))
    return cells.where(cells.filled_past(0)), done


def _plainly_quoted(separator: str) -> str:
    """A pattern for rows whose quotes can be dropped: none holds a separator, a quote, or a leading apostrophe."""
    mark = r"\s" if separator == SPACE else rf"\x{{{ord(separator):x}}}"
    cell = rf"""( *"([^"'{mark}\r\n][^"{mark}\r\n]*)?" *|[^"{mark}]*)"""
    return rf"^{cell}({mark}{cell})*[\r\n]*$"


def _hard_rows(
    name: str, block: Lines, redo: np.ndarray, separator: str
) -> Iterator[tuple[int, list[str] | None, int]]:
    """Yield each row's position, its cells (None if it runs past the block), and how many lines it takes."""
    following = 0

    def more() -> Iterator[str]:
        nonlocal following
        while (following := following + 1) <= len(block.texts):
            yield block.texts[following - 1].as_py()

    for at, line in zip(redo.tolist(), taken(block.texts, redo).to_pylist(), strict=True):
        if at >= following:
            following = at + 1
            try:
                yield at, split(line, separator, more()), following - at
            except csv.Error as error:
                if following <= len(block.texts):
                    where = f"{name} line {block.first + at}"
                    raise InputError(f"{where}: a quote is misplaced or never closed ({error})") from error
                yield at, None, 0
