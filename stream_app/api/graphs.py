"""A caller's graph in columns. As in a file, direction is dropped and a repeated edge keeps its largest weight."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream_app.api import frames
from stream_app.api.names import Names, listed, shown
from stream_app.api.options import event_time
from stream_app.errors import EventError, InputError
from stream_app.events import seconds
from stream_app.formats.weights import merged
from stream_app.graph.edges import EdgeList

Edges = Iterable[Sequence[Any]] | np.ndarray | Any  # or a data frame

_FORM = "(source, target) or (source, target, weight)"


def edge_rows(edges: Edges) -> Iterator[tuple[Hashable, Hashable, float]]:
    """Check each edge, and give it a weight of 1 if it has none."""
    if (frame := frames.frame_of(edges)) is not None:
        edges, _ = frames.edge_rows(frame)
    if hasattr(edges, "adj") or hasattr(edges, "tocoo"):
        method = "from_networkx" if hasattr(edges, "adj") else "from_matrix"
        raise EventError(f"a {type(edges).__name__} is not a list of edges; use Predictor.{method}")
    if isinstance(edges, str | dict) or not isinstance(edges, Iterable):
        raise EventError(f"{shown(edges)} is not a list of edges, each {_FORM}")
    for edge in edges:
        row = () if isinstance(edge, str | bytes | dict) or not isinstance(edge, Iterable) else tuple(edge)
        if len(row) not in (2, 3):
            raise EventError(f"edge {shown(edge)} is not {_FORM}")
        yield row[0], row[1], 1.0 if len(row) == 2 else _weight(*row)


def from_edges(edges: Edges, vertices: Iterable[Hashable], names: Names, summed: bool) -> EdgeList:
    """The graph of some edges and any further vertices."""
    given = listed(vertices, "vertices")
    index: dict[Hashable, int] = {}

    def slot(vertex: Hashable) -> int:
        try:
            return index.setdefault(vertex, len(index))
        except TypeError:
            names.text(vertex)  # says why
            raise

    for vertex in given:
        slot(vertex)
    rows = ((slot(a), slot(b), weight) for a, b, weight in edge_rows(edges))
    table = np.fromiter(rows, [("source", np.int32), ("target", np.int32), ("weight", np.float64)])
    return merged(EdgeList(names.keep_all(list(index)), table["source"], table["target"], table["weight"]), summed)


def in_time_order(edges: Edges) -> list[tuple[tuple[Hashable, Hashable, float], float]]:
    """The rows of a frame that has a time column, each with its time in seconds; none for any other edges."""
    times = None if (frame := frames.frame_of(edges)) is None else frames.edge_rows(frame)[1]
    if times is None:
        return []
    moments = [seconds(event_time(time) or 0) for time in times]
    return sorted(zip(edge_rows(edges), moments, strict=True), key=lambda pair: pair[1])


def networkx_edges(graph: Any, weight: str | None) -> Iterator[Any]:
    """A networkx graph's edges, without its loops."""
    if not hasattr(graph, "adj"):
        raise InputError(f"{shown(graph)} is not a networkx graph")
    if weight not in (None, "weight"):
        _check_attributes([weight], [data for _, _, data in graph.edges(data=True)], "edge")
    edges = graph.edges() if weight is None else graph.edges(data=weight, default=1)
    return (edge for edge in edges if edge[0] != edge[1])


def networkx_attributes(graph: Any, names: Sequence[Hashable]) -> dict[Hashable, dict[Hashable, Any]]:
    """Some attributes of the vertices that have any of them."""
    _check_attributes(names, list(graph.nodes.values()), "vertex")
    found = {vertex: {name: data[name] for name in names if name in data} for vertex, data in graph.nodes.items()}
    return {vertex: values for vertex, values in found.items() if values}


def _check_attributes(names: Iterable[Hashable], holders: list[dict[Hashable, Any]], what: str) -> None:
    held = list(dict.fromkeys(name for data in holders for name in data))
    for name in names:
        if holders and name not in held:
            raise InputError(f"no {what} has the attribute {shown(name)}; they have {shown(held)}")


def from_matrix(matrix: Any, vertices: Iterable[Hashable] | None, names: Names) -> EdgeList:
    """The graph of a square matrix, in which a zero is no edge. The diagonal is ignored."""
    from scipy import sparse

    if not sparse.issparse(matrix):
        matrix = numbers(matrix, "the matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(f"the matrix has shape {matrix.shape} and type {matrix.dtype}; a graph's is square and real")
    entries = sparse.csr_array(matrix).astype(np.float64).tocoo()  # scipy adds up repeated entries
    ids = row_names(vertices, matrix.shape[0], names)
    kept = (entries.data != 0) & (entries.row != entries.col)
    sources, targets, weights = entries.row[kept], entries.col[kept], entries.data[kept]
    for at in np.flatnonzero(~((weights > 0) & (weights < inf)))[:1]:
        _weight(names.values[ids[sources[at]]], names.values[ids[targets[at]]], weights.item(at))
    return merged(EdgeList(ids, sources, targets, weights))


def row_names(vertices: Iterable[Hashable] | None, rows: int, names: Names) -> list[str]:
    """The texts of the vertices that the rows of an array stand for; by default, they count from 0."""
    ids = names.keep_all(listed(range(rows) if vertices is None else vertices, "vertices"))
    if not len(set(ids)) == len(ids) == rows:
        found = f"{len(ids):,} vertices, of which {len(set(ids)):,} differ"
        raise InputError(f"there are {rows:,} rows and {found}; give each row a vertex of its own")
    return ids


def numbers(values: ArrayLike, what: str) -> np.ndarray:
    """A two-dimensional array of floats."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read {what} as dense rows of real numbers: {error}") from error
    if array.ndim != 2:
        raise InputError(f"found shape {array.shape} for {what}; give rows of numbers")
    return array


def _weight(source: Hashable, target: Hashable, weight: Any) -> float:
    try:
        if 0 < (value := float(weight)) < inf:
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise EventError(
        f"weight {shown(weight)} on edge {shown(source)}-{shown(target)} is not a finite number above zero"
    )
