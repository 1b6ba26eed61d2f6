"""Read the DIMACS and PACE formats: a `p` line that gives the size, then one numbered edge a line."""

import re
import warnings
from array import array
from collections.abc import Iterator

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.formats.listing import GraphOptions, Listing, check_size
from stream_app.formats.source import File, name_of, text_lines
from stream_app.graph.edges import EdgeList, unit_weights

_PROBLEM = re.compile(r"p\s+(\S+)\s+([0-9]{1,99})\s+([0-9]{1,99})\s*")


def read_dimacs(path: File, options: GraphOptions) -> Listing:
    """Read `a 1 2 7` or `e 1 2` lines (DIMACS) or `1 2` lines (PACE). In a `p sp` file the numbers are lengths."""
    name = name_of(path)
    lines = ((number, line) for number, line in text_lines(path) if line.lstrip()[:1] not in "c#%")
    number, line = next(lines, (1, ""))
    if not (problem := _PROBLEM.fullmatch(line.lstrip())):
        raise InputError(
            f"{name} line {number}: expected 'p KIND VERTICES EDGES' but found '{brief(line.strip())}'; "
            "for a plain edge list, pass --format table"
        )
    vertices, declared = int(problem[2]), int(problem[3])
    check_size(f"{name} line {number}", vertices, declared)
    numbers = array("I", [number])
    rows = _edge_rows(name, lines, numbers)
    if len(rows) not in (declared, 2 * declared, declared / 2):  # writers disagree on counting both directions
        raise InputError(f"{name} declares {declared:,} edges but lists {len(rows):,}; is it cut short?")
    ends = rows[:, :2]
    if (stray := ~((ends >= 1) & (ends <= vertices) & (ends == np.floor(ends)))).any():
        row, side = np.argwhere(stray)[0]
        raise InputError(f"{name} line {numbers[row + 1]}: vertex {ends[row, side]:.15g} is not one of 1 to {vertices}")
    weighted = rows.shape[1] > 2
    sources, targets = (ends[:, side].astype(np.int32) - 1 for side in (0, 1))
    weights = rows[:, 2].copy() if weighted else unit_weights(len(rows))
    del rows, ends
    return Listing(
        EdgeList(list(map(str, range(1, vertices + 1))), sources, targets, weights),
        f"DIMACS or PACE, problem {brief(problem[1])}",
        lambda at: f"{name} line {numbers[at + 1]}",
        weights="ignored" if not weighted else "lengths" if problem[1] == "sp" else "similarities",
    )


def _edge_rows(name: str, lines: Iterator[tuple[int, str]], numbers: "array[int]") -> np.ndarray:
    """Parse the edges with numpy, and note each one's line in `numbers`. Lines about vertices are passed over."""
    line = ""

    def cells() -> Iterator[str]:
        nonlocal line
        for number, line in lines:
            if not line.startswith("n"):
                numbers.append(number)
                yield line.lstrip("ae \t")

    try:
        with warnings.catch_warnings(action="ignore"):  # a graph may have no edges
            rows = np.loadtxt(cells(), comments=None, ndmin=2)
        if len(rows) and rows.shape[1] < 2:
            raise ValueError("too few columns")
    except InputError:
        raise
    except ValueError as error:
        message = f"'{brief(line.strip())}' is not an edge with as many numbers as the others; fix or remove it"
        raise InputError(f"{name} line {numbers[-1]}: {message}") from error
    return rows if len(rows) else np.empty((0, 2))
