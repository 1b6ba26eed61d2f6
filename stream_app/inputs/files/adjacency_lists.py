"""Read lists of neighbours: networkx's adjacency list, and Cytoscape's SIF."""

from collections.abc import Iterator
from itertools import chain

from stream_app.errors import InputError
from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.cells import SPACE
from stream_app.inputs.files.lines import line_blocks
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.source import File, name_of
from stream_app.inputs.files.splitting import cell_blocks


def read_adjacency(path: File, options: GraphOptions) -> Listing:
    """Each line is a vertex and then its neighbours, if it has any."""
    graph = AttributedGraph(name_of(path), options)
    for line, (vertex, *others) in _rows(path, options, "\t,;"):
        if others and others[0].startswith("{"):
            raise InputError(
                f"{graph.name} line {line}: a multi-line adjacency list is not read; "
                "save an edge list"
            )
        graph.vertex(vertex.removesuffix(":") if others else vertex, {})
        for other in others:
            graph.edge(vertex.removesuffix(":"), other, {}, line)
    return graph.listing("an adjacency list")


def read_sif(path: File, options: GraphOptions) -> Listing:
    """Each line is a vertex alone, or a vertex, a relation and its neighbours by that relation."""
    graph = AttributedGraph(name_of(path), options)
    for line, (vertex, *others) in _rows(path, options, "\t"):
        if len(others) == 1:
            fix = "for a plain edge list, pass --format table"
            raise InputError(
                f"{graph.name} line {line}: expected a vertex, a relation and a neighbour; {fix}"
            )
        graph.vertex(vertex, {})
        for other in others[1:]:
            graph.edge(vertex, other, {"relation": others[0]} if options.directed else {}, line)
    return graph.listing("SIF")


def _rows(path: File, options: GraphOptions, marks: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells.

    The separator is the first of `marks` that the file's first rows hold, or else white space.
    """
    blocks = line_blocks(path)
    for top in blocks:
        rows = [
            line.strip() for line in top.texts[:1000].to_pylist() if not line.startswith(("#", "%"))
        ]
        found = (
            mark
            for mark in marks
            if any(mark in row and (mark == "\t" or SPACE not in row) for row in rows)
        )
        separator = options.layout.separator or next(found, SPACE)
        for cells in cell_blocks(name_of(path), chain([top], blocks), separator):
            flat = cells.flat.to_pylist()
            for line, start, width in zip(
                cells.lines.tolist(), cells.starts, cells.widths, strict=True
            ):
                yield line, [cell for cell in flat[start : start + width] if cell]
