"""Check a caller's rows of edges or matrix, and number their vertices in an `EdgeList`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream_app.api.arguments import listed, shown
from stream_app.api.value_texts import ValueTexts
from stream_app.errors import EventError, InputError
from stream_app.graph.edges import EdgeList
from stream_app.inputs.edge_rows import as_interactions
from stream_app.inputs.files.weights import merged

EdgesLike = Iterable[Sequence[Any]] | np.ndarray | Any  # the last is a data frame
WeightedEdge = tuple[Hashable, Hashable, float]

_EDGE_FORMS = "(source, target) or (source, target, weight)"
_EDGE_DTYPE = [("source", np.int32), ("target", np.int32), ("weight", np.float64)]


def weighted_edges(edges: EdgesLike, above_zero: bool = True) -> Iterator[WeightedEdge]:
    """Check each edge, and give it a weight of 1 if it has none."""
    if hasattr(edges, "adj") or hasattr(edges, "tocoo"):
        method = "from_networkx" if hasattr(edges, "adj") else "from_matrix"
        raise EventError(f"a {type(edges).__name__} is not a list of edges; use Predictor.{method}")
    if isinstance(edges, str | dict) or not isinstance(edges, Iterable):
        raise EventError(f"{shown(edges)} is not a list of edges, each {_EDGE_FORMS}")
    for edge in edges:
        is_sequence = isinstance(edge, Iterable) and not isinstance(edge, str | bytes | dict)
        row = tuple(edge) if is_sequence else ()
        if len(row) == 2:
            yield row[0], row[1], 1.0
        elif len(row) == 3:
            source, target, weight = row
            yield source, target, checked_weight(source, target, weight, above_zero)
        else:
            raise EventError(f"edge {shown(edge)} is not {_EDGE_FORMS}")


def numbered(
    edges: Iterable[WeightedEdge], vertices: Iterable[Hashable], texts: ValueTexts
) -> EdgeList:
    """A row for each edge, over their ends and any further vertices."""
    numbers: dict[Hashable, int] = {}

    def number_of(vertex: Hashable) -> int:
        try:
            return numbers.setdefault(vertex, len(numbers))
        except TypeError:
            texts.text(vertex)  # raises the error that explains an unhashable vertex
            raise

    for vertex in listed(vertices, "vertices"):
        number_of(vertex)
    rows = ((number_of(source), number_of(target), weight) for source, target, weight in edges)
    table = np.fromiter(rows, _EDGE_DTYPE)
    ids = texts.keep_all(list(numbers))
    return EdgeList(ids, table["source"], table["target"], table["weight"])


def networkx_attributes(
    graph: Any, names: Sequence[Hashable]
) -> dict[Hashable, dict[Hashable, Any]]:
    """The named attributes of each vertex that has any of them."""
    check_attributes(names, list(graph.nodes.values()), "vertex")
    by_vertex = {}
    for vertex, data in graph.nodes.items():
        values = {name: data[name] for name in names if name in data}
        if values:
            by_vertex[vertex] = values
    return by_vertex


def from_matrix(
    matrix: Any, vertices: Iterable[Hashable] | None, texts: ValueTexts, directed: bool
) -> EdgeList:
    """The graph of a square matrix, in which a zero is no edge. The diagonal is ignored.

    If it is `directed`, each entry is an interaction from its row to its column.
    """
    from scipy import sparse

    if hasattr(matrix, "iloc") and matrix.ndim == 2:  # pandas names the rows and the columns
        names = matrix.index.to_list()
        if set(names) == set(matrix.columns):
            matrix = matrix[names]
            vertices = names if vertices is None else vertices
        elif vertices is None and names != list(range(len(names))):
            raise InputError("the matrix's rows and columns name different vertices")
        elif vertices is None:
            vertices = matrix.columns.to_list()
    if not sparse.issparse(matrix):
        matrix = float_rows(matrix, "the matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(
            f"the matrix has shape {matrix.shape} and type {matrix.dtype}; "
            "a graph's is square and real"
        )
    entries = sparse.csr_array(matrix).astype(np.float64).tocoo()  # scipy adds up repeated entries
    ids = row_ids(vertices, matrix.shape[0], texts)
    is_edge = (entries.data != 0) & (entries.row != entries.col)
    sources = entries.row[is_edge]
    targets = entries.col[is_edge]
    weights = entries.data[is_edge]
    is_valid = np.isfinite(weights) & (directed | (weights > 0))
    if not is_valid.all():
        bad = int(is_valid.argmin())
        source = texts.values[ids[sources[bad]]]
        target = texts.values[ids[targets[bad]]]
        raise _bad_weight(source, target, weights.item(bad), above_zero=not directed)
    edges = EdgeList(ids, sources, targets, weights)
    return replace(edges, interactions=as_interactions(edges)) if directed else merged(edges)


def row_ids(vertices: Iterable[Hashable] | None, rows: int, texts: ValueTexts) -> list[str]:
    """The texts of the vertices that an array's rows stand for. By default they count from 0."""
    ids = texts.keep_all(listed(range(rows) if vertices is None else vertices, "vertices"))
    distinct = len(set(ids))
    if not distinct == len(ids) == rows:
        raise InputError(
            f"there are {rows:,} rows and {len(ids):,} vertices, of which {distinct:,} differ; "
            "give each row a vertex of its own"
        )
    return ids


def float_rows(values: ArrayLike, what: str) -> np.ndarray:
    """A two-dimensional array of floats. `what` names the values in a message."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read {what} as dense rows of real numbers: {error}") from error
    if array.ndim != 2:
        raise InputError(f"found shape {array.shape} for {what}; give rows of numbers")
    return array


def check_attributes(
    names: Iterable[Hashable], attributes: list[dict[Hashable, Any]], what: str
) -> None:
    """Refuse a name that is in none of the attribute dictionaries, unless there are none."""
    present = list(dict.fromkeys(name for data in attributes for name in data))
    for name in names:
        if attributes and name not in present:
            raise InputError(
                f"no {what} has the attribute {shown(name)}; they have {shown(present)}"
            )


def checked_weight(source: Hashable, target: Hashable, weight: Any, above_zero: bool) -> float:
    """A finite number. Only an interaction's need not be above zero."""
    floor = 0 if above_zero else -inf
    with suppress(TypeError, ValueError, OverflowError):
        number = float(weight)
        if floor < number < inf:
            return number
    raise _bad_weight(source, target, weight, above_zero)


def _bad_weight(source: Hashable, target: Hashable, weight: object, above_zero: bool) -> EventError:
    wanted = "a finite number above zero" if above_zero else "a finite number"
    return EventError(
        f"weight {shown(weight)} on edge {shown(source)}-{shown(target)} is not {wanted}"
    )
