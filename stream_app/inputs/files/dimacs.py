"""Read the DIMACS and PACE formats: a `p` line that gives the size, and then one edge a line."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.graph.edges import EdgeList, unit_weights
from stream_app.inputs.files.arrow import matching, taken, to_numpy
from stream_app.inputs.files.lines import line_blocks
from stream_app.inputs.files.listing import GraphOptions, Listing, check_size, numbered_vertices
from stream_app.inputs.files.rows import BadNumberError, numbers
from stream_app.inputs.files.source import File, name_of
from stream_app.inputs.files.weights import Weights

_PROBLEM = re.compile(r"\s*p\s+(\S+)\s+([0-9]{1,99})\s+([0-9]{1,99})\s*")


def read_dimacs(path: File, options: GraphOptions) -> Listing:
    """Read `a 1 2 7` or `e 1 2` lines (DIMACS) or `1 2` lines (PACE).

    In a `p sp` file the numbers are lengths.
    """
    name = name_of(path)
    blocks = _blocks(path)
    lines, texts = next(blocks, (np.ones(1, np.int64), None))
    line = "" if texts is None else texts[0].as_py()
    problem = _PROBLEM.fullmatch(line)
    if texts is None or not problem:
        raise InputError(
            f"{name} line {lines[0]}: "
            f"expected 'p KIND VERTICES EDGES' but found '{brief(line.strip())}'; "
            "for a plain edge list, pass --format table"
        )
    kind = problem[1]
    vertices = int(problem[2])
    declared = int(problem[3])
    check_size(f"{name} line {lines[0]}", vertices, declared, options)
    ends = [np.empty((0, 2), np.int32)]
    weights = []
    places = [np.empty(0, np.uint32)]
    width = 0
    listed = 0
    for block_lines, block in chain([(lines[1:], texts[1:])], blocks):
        if not len(block_lines):
            continue
        listed += len(block_lines)
        if listed > 2 * declared:
            raise InputError(f"{name} declares {declared:,} edges but lists over twice as many")
        rows = _edge_rows(name, block_lines, block, width, vertices)
        width = rows.shape[1]
        ends.append(rows[:, :2].astype(np.int32) - 1)
        weights.append(rows[:, 2:3].flatten())
        places.append(block_lines.astype(np.uint32))
    sources, targets = (np.concatenate([part[:, side] for part in ends]) for side in (0, 1))
    # Some writers of colouring problems count both directions of an edge, and list one. Such a file
    # is told from one that is cut short by having an edge at the last vertex.
    halved = (
        2 * listed == declared > 0
        and kind in ("edge", "edges", "col")
        and vertices - 1 in np.maximum(sources, targets)
    )
    if listed not in (declared, 2 * declared) and not halved:
        raise InputError(
            f"{name} declares {declared:,} edges but lists {listed:,}; is it cut short?"
        )
    ids = numbered_vertices(name, vertices, 2 * listed, options)
    edge_lines = np.concatenate(places)
    meaning: Weights = "ignored"
    if width > 2:
        meaning = "lengths" if kind == "sp" else "similarities"
    values = np.concatenate(weights) if width > 2 else unit_weights(listed)
    warnings = []
    if halved:
        warnings.append(
            f"it declares {declared:,} edges and lists half as many; check that it is not cut short"
        )
    return Listing(
        EdgeList(ids, sources, targets, values),
        f"DIMACS or PACE, problem {brief(kind)}",
        lambda at: f"{name} line {edge_lines[at]}",
        weights=meaning,
        warnings=warnings,
    )


def _blocks(path: File) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """Blocks of (line numbers, lines), without blanks, comments and lines about vertices."""
    for block in line_blocks(path):
        at = np.flatnonzero(~matching(block.texts, r"^\s*([c#%]|$)|^n"))
        if len(at):
            yield block.first + at, taken(block.texts, at)


def _edge_rows(
    name: str, lines: np.ndarray, texts: pa.Array, width: int, vertices: int
) -> np.ndarray:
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
        message = (
            f"'{brief(texts[at].as_py().strip())}' is not an edge with as many numbers as "
            "the others"
        )
        raise InputError(f"{name} line {lines[at]}: {message}; fix or remove it") from None
    ends = rows[:, :2]
    is_vertex = (ends >= 1) & (ends <= vertices) & (ends == np.floor(ends))
    if not is_vertex.all():
        row, side = np.argwhere(~is_vertex)[0]
        raise InputError(
            f"{name} line {lines[row]}: vertex {ends[row, side]:.15g} is not one of 1 to {vertices}"
        )
    return rows
