"""A new predictor from a graph in any of the forms that `Predictor` has a method for."""

from collections.abc import Iterator
from typing import Any

from stream_app.api.feature_matrices import as_array, is_matrix
from stream_app.api.predictor import Predictor
from stream_app.errors import InputError

_WIDEST_EDGE = 3  # source, target and weight


def new_predictor(graph: Any, **options: Any) -> Predictor:
    """From rows or a frame of edges, a networkx graph, a square matrix or a 2×E `edge_index`.

    The graph can be read again, so that an estimator can be cloned and fitted many times.
    """
    if isinstance(graph, Iterator):
        raise InputError("the edges are an iterator, which can be read only once; give a list")
    if hasattr(graph, "adj"):
        return Predictor.from_networkx(graph, **options)
    if hasattr(graph, "tocsr"):
        return Predictor.from_matrix(graph, **options)
    if not is_matrix(graph):
        return Predictor(graph, **options)
    array = as_array(graph, "the edges")
    if array.ndim == 2 and array.dtype.kind in "biuf":
        rows, columns = array.shape
        if rows == 2 and columns > _WIDEST_EDGE:
            return Predictor.from_arrays(array, **options)
        if rows == columns > _WIDEST_EDGE:
            return Predictor.from_matrix(array, **options)
        if rows in (2, columns):
            raise InputError(
                f"an array of shape {array.shape} could be read as more than one graph; "
                "give a list of (source, target) pairs"
            )
    return Predictor(array.tolist(), **options)
