"""A graph's arrays in one value, for loops that read the graph or label it."""

from typing import NamedTuple

from stream_app.graph import treap
from stream_app.graph.arrays import Floats, Ints, tight


class GraphArrays(NamedTuple):
    """The adjacency, the labels, the classes' sizes and the spine.

    It is out of date once the graph has grown.
    """

    rows: Ints
    targets: Ints
    weights: Floats
    labels: Ints
    sizes: Ints
    spine: Ints
    channels: Ints  # empty without interactions
    kinds: Ints  # empty without kinds


@tight
def give_label(graph: GraphArrays, vertex: int, label: int) -> None:
    """Label a vertex that has no label. `LabelledGraph.took_labels` must follow."""
    graph.labels[vertex] = label
    graph.sizes[label] += 1
    treap.mark(graph.spine, vertex, 1)
