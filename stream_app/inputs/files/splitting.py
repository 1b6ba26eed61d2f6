"""Cut blocks of lines into cells.

Arrow cuts them all at once, and the csv module redoes the rows with complex quoting.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError
from stream_app.inputs.files.arrow import from_texts, joined, lengths, matching, taken, to_numpy
from stream_app.inputs.files.cells import SPACE, split
from stream_app.inputs.files.lines import Lines

_ODD_SPACE = r"[\x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]"


@dataclass(frozen=True)
class Cells:
    """Rows of any widths, whose cells lie end to end in `flat`.

    Row i is on line `lines[i]`, and has `widths[i]` cells from `starts[i]`. The last cell of `flat`
    is an empty one. `sizes[j]` is the total length of the cells before cell j. `comments` counts
    the comment lines that were passed over.
    """

    lines: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    flat: pa.Array
    sizes: np.ndarray
    comments: int

    def where(self, keep: np.ndarray | slice) -> "Cells":
        return replace(
            self, lines=self.lines[keep], starts=self.starts[keep], widths=self.widths[keep]
        )

    def row(self, at: int) -> list[str]:
        return list(self.flat.slice(self.starts[at], self.widths[at]).to_pylist())

    def column(self, at: int) -> pa.Array:
        """One cell of each row; an empty one where the row is too short."""
        return taken(self.flat, np.where(self.widths > at, self.starts + at, len(self.flat) - 1))

    def filled_past(self, width: int) -> np.ndarray:
        """Which rows hold anything after so many cells."""
        row_ends = self.starts + self.widths
        cut_ends = self.starts + np.minimum(self.widths, width)
        return self.sizes[row_ends] > self.sizes[cut_ends]


def cell_blocks(
    name: str, blocks: Iterable[Lines], separator: str, max_splits: int | None = None
) -> Iterator[Cells]:
    """The rows that are neither blank nor comments.

    With `max_splits`, a row has at most so many cuts, and no quoting.
    """
    open_row = None  # the lines of a row whose quoted cell runs past the end of its block
    for block in blocks:
        if open_row is not None:
            # These bytes stand for data that may hold quotes, comments and non-ASCII text.
            block = Lines(open_row.first, joined([open_row.texts, block.texts]), b'"#\x80')
        cells, done = _split_block(name, block, separator, max_splits)
        open_row = None
        if done < len(block.texts):
            open_row = Lines(block.first + done, block.texts[done:], b"")
        yield cells
    if open_row is not None:
        raise InputError(
            f"{name} line {open_row.first}: a quote is never closed; is the file cut short?"
        )


def _split_block(
    name: str, block: Lines, separator: str, max_splits: int | None
) -> tuple[Cells, int]:
    """The block's rows, and how many lines they take.

    Any others belong to a row that the next block ends.
    """
    texts = block.texts
    quoted = max_splits is None and b'"' in block.data
    if separator == SPACE:
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts), max_splits=max_splits)
    else:
        lists = pc.split_pattern(texts, separator, max_splits=max_splits)
    trim = pc.ascii_trim_whitespace if block.data.isascii() else pc.utf8_trim_whitespace
    flat = trim(lists.values)
    offsets = to_numpy(lists.offsets).astype(np.int64)
    starts = offsets[:-1].copy()
    widths = np.diff(offsets)

    # Find the comments, and the rows that Arrow may have cut wrongly.
    comment = np.zeros(len(texts), bool)
    needs_csv = np.zeros(len(texts), bool)
    if b"#" in block.data or b"%" in block.data:
        comment |= matching(texts, r"^[\s\pZ]*[#%]")
    if quoted:
        flat = pc.ascii_trim(flat, '"')
        needs_csv = ~matching(texts, _plainly_quoted(separator))
    if separator == SPACE and max_splits is None and not block.data.isascii():
        needs_csv |= matching(texts, _ODD_SPACE)

    # Cut those rows again, and put their new cells after all the others.
    extra: list[str] = []
    done = len(texts)
    redo = np.flatnonzero(needs_csv & ~comment)
    for at, row, used in _csv_rows(name, block, redo, separator):
        if row is None:
            done = at
            break
        starts[at] = len(flat) + len(extra)
        widths[at] = len(row)
        extra += row
        if used > 1:
            widths[at + 1 : at + used] = 0
            comment[at + 1 : at + used] = False
    widths[comment] = 0
    widths[done:] = 0
    flat = joined([flat, from_texts([*extra, ""])])
    sizes = np.concatenate(([0], lengths(flat).cumsum()))
    lines = block.first + np.arange(len(texts))
    cells = Cells(lines, starts, widths, flat, sizes, comments=int(comment[:done].sum()))
    return cells.where(cells.filled_past(0)), done


def _plainly_quoted(separator: str) -> str:
    """A pattern for rows whose quotes can simply be dropped.

    In those, no quoted cell holds a separator or a quote, or begins with an apostrophe.
    """
    mark = r"\s" if separator == SPACE else rf"\x{{{ord(separator):x}}}"
    cell = rf"""( *"([^"'{mark}\r\n][^"{mark}\r\n]*)?" *|[^"{mark}]*)"""
    return rf"^{cell}({mark}{cell})*[\r\n]*$"


def _csv_rows(
    name: str, block: Lines, redo: np.ndarray, separator: str
) -> Iterator[tuple[int, list[str] | None, int]]:
    """Cut the rows at the positions `redo` with the csv module.

    Yield each row's position, its cells, and how many lines it takes. The cells are None if the row
    runs past the block.
    """
    following = 0  # the first line that no row has taken, or past the end if one asked for more

    def more() -> Iterator[str]:
        nonlocal following
        while True:
            following += 1
            if following > len(block.texts):
                return
            yield block.texts[following - 1].as_py()

    for at, line in zip(redo.tolist(), taken(block.texts, redo).to_pylist(), strict=True):
        if at >= following:
            following = at + 1
            try:
                yield at, split(line, separator, more()), following - at
            except csv.Error as error:
                if following <= len(block.texts):
                    where = f"{name} line {block.first + at}"
                    raise InputError(
                        f"{where}: a quote is misplaced or never closed ({error})"
                    ) from error
                yield at, None, 0
