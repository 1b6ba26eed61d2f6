"""Read the DIMACS and PACE formats: a `p` line that gives the size, then one numbered edge a line."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import matching, taken, to_numpy
from stream_app.formats.lines import line_blocks
from stream_app.formats.listing import GraphOptions, Listing, check_size, numbered_vertices
from stream_app.formats.rows import BadNumberError, numbers
from stream_app.formats.source import File, name_of
from stream_app.graph.edges import EdgeList, unit_weights

_PROBLEM = re.compile(r"\s*p\s+(\S+)\s+([0-9]{1,99})\s+([0-9]{1,99})\s*")


def read_dimacs(path: File, options: GraphOptions) -> Listing:
    """Read `a 1 2 7` or `e 1 2` lines (DIMACS) or `1 2` lines (PACE). In a `p sp` file the numbers are lengths."""
    name, blocks = name_of(path), _blocks(path)
    lines, texts = next(blocks, (np.ones(1, np.int64), None))
    line = "" if texts is None else texts[0].as_py()
    if texts is None or not (problem := _PROBLEM.fullmatch(line)):
        raise InputError(
            f"{name} line {lines[0]}: expected 'p KIND VERTICES EDGES' but found '{brief(line.strip())}'; "
            "for a plain edge list, pass --format table"
        )
    kind, vertices, declared = problem[1], int(problem[2]), int(problem[3])
    check_size(f"{name} line {lines[0]}", vertices, declared, options)
    ends, weights, places = [np.empty((0, 2), np.int32)], [], [np.empty(0, np.uint32)]
    width = listed = 0
    for at, block in chain([(lines[1:], texts[1:])], blocks):
        if len(at) and (listed := listed + len(at)) <= 2 * declared:
            rows = _edge_rows(name, at, block, width, vertices)
            width = rows.shape[1]
            ends.append(rows[:, :2].astype(np.int32) - 1)
            weights.append(rows[:, 2:3].flatten())
            places.append(at.astype(np.uint32))
        elif len(at):
            raise InputError(f"{name} declares {declared:,} edges but lists over twice as many")
    sources, targets = (np.concatenate([part[:, side] for part in ends]) for side in (0, 1))
    # Writers of colouring problems disagree on counting both directions. A file that stops early is likely to miss the
    # last vertex.
    halved = (
        2 * listed == declared > 0 and kind in ("edge", "edges", "col") and vertices - 1 in np.maximum(sources, targets)
    )
    if listed not in (declared, 2 * declared) and not halved:
        raise InputError(f"{name} declares {declared:,} edges but lists {listed:,}; is it cut short?")
    ids, lines = numbered_vertices(name, vertices, 2 * listed, options), np.concatenate(places)
    return Listing(
        EdgeList(ids, sources, targets, np.concatenate(weights) if width > 2 else unit_weights(listed)),
        f"DIMACS or PACE, problem {brief(kind)}",
        lambda at: f"{name} line {lines[at]}",
        weights="ignored" if width <= 2 else "lengths" if kind == "sp" else "similarities",
        warnings=[f"it declares {declared:,} edges and lists half as many; check that it is not cut short"] * halved,
    )


def _blocks(path: File) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """The lines that are not blank, comments or about vertices, after their numbers."""
    for block in line_blocks(path):
        if len(at := np.flatnonzero(~matching(block.texts, r"^\s*([c#%]|$)|^n"))):
            yield block.first + at, taken(block.texts, at)


def _edge_rows(name: str, lines: np.ndarray, texts: pa.Array, width: int, vertices: int) -> np.ndarray:
    """Each line's numbers, which must be `width` many unless that is 0."""
    lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pc.ascii_ltrim(texts, "ae \t")))
    widths = np.diff(to_numpy(lists.offsets))
    width = width or max(2, int(widths[0]))
    try:
        if (widths != width).any():
            raise BadNumberError(width * int((widths != width).argmax()), "has another width")
        rows = numbers(lists.values, among_decimal_commas=False).reshape(-1, width)
    except BadNumberError as fault:
        at = fault.at // width
        message = f"'{brief(texts[at].as_py().strip())}' is not an edge with as many numbers as the others"
        raise InputError(f"{name} line {lines[at]}: {message}; fix or remove it") from None
    ends = rows[:, :2]
    for row, side in np.argwhere(~((ends >= 1) & (ends <= vertices) & (ends == np.floor(ends))))[:1]:
        raise InputError(f"{name} line {lines[row]}: vertex {ends[row, side]:.15g} is not one of 1 to {vertices}")
    return rows
