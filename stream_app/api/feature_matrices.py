"""Dense and sparse matrices of features, with a row for each vertex.

A column's feature is named by its number. A matrix means the same whether it is dense or sparse:
where most of a column is zero, as a word's is, a zero is the feature's absence, and elsewhere it is
a value. NaN is a missing value.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.api import frames
from stream_app.api.arguments import listed, shown
from stream_app.api.value_texts import spelling
from stream_app.errors import InputError


def is_matrix(value: object) -> bool:
    """Whether a value is a scipy matrix, or an array that numpy can view. A data frame is not."""
    is_array = hasattr(value, "__array__") and frames.library_of(value) is None
    return is_array or hasattr(value, "tocsr")


def as_array(value: Any, what: str) -> np.ndarray:
    """Whatever numpy can view, such as a tensor. `what` names the value in a message."""
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot read {what} as an array: {error}") from error


class FeatureMatrix:
    """The entries of a matrix that are features.

    `keeps_zeros` says for each column whether its zeros are values. It may be taken from an earlier
    matrix, so that further rows are read as that one's were.

    >>> list(FeatureMatrix([[0, 0], [2, 0], [3, 1]]))
    [{'0': 0.0}, {'0': 2.0}, {'0': 3.0, '1': 1.0}]
    """

    def __init__(self, matrix: Any, keeps_zeros: np.ndarray | None = None) -> None:
        self._entries = _as_sparse(matrix)
        rows, columns = self._entries.shape
        if keeps_zeros is None:
            keeps_zeros = 2 * np.bincount(self._entries.indices, minlength=columns) >= rows
        self.keeps_zeros = keeps_zeros

    def __len__(self) -> int:
        return self._entries.shape[0]

    def __iter__(self) -> Iterator[dict[str, float]]:
        entries = self._entries
        zeros = dict.fromkeys(map(str, np.flatnonzero(self.keeps_zeros).tolist()), 0.0)
        for row in range(len(self)):
            part = slice(entries.indptr[row], entries.indptr[row + 1])
            names = map(str, entries.indices[part].tolist())
            yield zeros | dict(zip(names, entries.data[part].tolist(), strict=True))


def by_vertex(features: Any, vertices: Iterable[Hashable] | None, in_graph: Iterable[str]) -> Any:
    """A matrix as a mapping by vertex. Any other features pass through.

    `vertices` names the rows. Without it they count from 0, and so must the ids `in_graph`.
    """
    if not is_matrix(features):
        if vertices is not None:
            raise InputError("vertices names the rows of a matrix, and these features are not one")
        return features
    matrix = FeatureMatrix(features)
    if vertices is None:
        check_numbered(in_graph, len(matrix))
        return dict(enumerate(matrix))
    names = listed(vertices, "vertices")
    if not len(names) == len(set(map(spelling, names))) == len(matrix):
        raise InputError(
            f"the features have {len(matrix):,} rows for the {len(names):,} vertices "
            f"{shown(names)}; give each row a vertex of its own"
        )
    return dict(zip(names, matrix, strict=True))


def as_mapping(features: Any) -> Mapping[Any, Any]:
    """One vertex's row of numbers by column, with its zeros unless it is sparse.

    A mapping passes through.
    """
    if not is_matrix(features):
        return features
    is_sparse = hasattr(features, "tocsr")
    row = features if is_sparse else as_array(features, "the features")
    if row.shape[:-1] not in ((), (1,)) or not row.ndim:
        raise InputError(f"the features have shape {row.shape}; give one row of numbers")
    [values] = FeatureMatrix(row.reshape(1, -1), np.full(row.shape[-1], not is_sparse))
    return values


def as_long_table(matrix: FeatureMatrix) -> pa.Table:
    """Rows of vertex, feature and value, where the vertices count from 0."""
    vertices: list[int] = []
    names: list[str] = []
    values: list[float] = []
    for vertex, row in enumerate(matrix):
        vertices += [vertex] * len(row)
        names += row
        values += row.values()
    return pa.table({"vertex": vertices, "feature": names, "value": values})


def check_numbered(ids: Iterable[str], rows: int) -> None:
    """Refuse a graph with a vertex that is not the number of one of a matrix's rows."""
    numbers = set(map(str, range(rows)))
    for text in ids:
        if text not in numbers:
            raise InputError(
                f"the {rows:,} rows of the features are the vertices 0 to {rows - 1}, "
                f"but the graph has the vertex {shown(text)}; "
                "give a data frame that names each row's vertex"
            )


def _as_sparse(matrix: Any) -> Any:
    """A copy in compressed rows, with no stored zeros."""
    from scipy import sparse

    if not sparse.issparse(matrix):
        matrix = as_array(matrix, "the features")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"the features have shape {matrix.shape} and type {matrix.dtype}; "
            "give a row of real numbers for each vertex, or a data frame"
        )
    entries = sparse.csr_array(matrix.astype(np.float64))
    entries.sum_duplicates()
    entries.eliminate_zeros()
    is_infinite = np.isinf(entries.data)
    if is_infinite.any():
        cells = entries.tocoo()
        first = is_infinite.argmax()
        raise InputError(
            f"the feature in row {cells.row[first]}, column {cells.col[first]} is infinite; "
            "use NaN for a missing value"
        )
    return entries
