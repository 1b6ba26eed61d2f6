"""Reading the evidence at many vertices, on all cores."""

from collections.abc import Callable

from stream_app.graph import cores
from stream_app.graph.arrays import tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features.neighbourhood import (
    FeatureArrays,
    feature_arrays,
    refresh_ranks,
)


def read_in_stretches(graph: LabelledGraph, count: int, read: Callable[[slice], object]) -> None:
    """Call `read` on each stretch of so many vertices, as `cores.in_stretches` does."""
    if cores.is_shared(count):
        fill_caches(graph)
    cores.in_stretches(count, read)


def fill_caches(graph: LabelledGraph) -> None:
    """Work out all that a kernel would keep as it reads, so that no two threads write it."""
    if graph.features is not None:
        _refresh_all_ranks(feature_arrays(graph))


@tight
def _refresh_all_ranks(store: FeatureArrays) -> None:
    for vertex in range(len(store.rows)):
        refresh_ranks(store, vertex)
