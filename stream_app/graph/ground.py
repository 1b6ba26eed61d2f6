"""A graph's arrays in one value, for loops that read the graph or label it."""

from typing import NamedTuple

from stream_app.graph import treap
from stream_app.graph.arrays import Floats, Ints, tight


class Ground(NamedTuple):
    """The adjacency, the labels, the classes' sizes and the spine. It is out of date once the graph has grown."""

    rows: Ints
    targets: Ints
    weights: Floats
    labels: Ints
    sizes: Ints
    spine: Ints


@tight
def give_label(ground: Ground, vertex: int, label: int) -> None:
    """Label a vertex that has no label. `LabelledGraph.took_labels` must follow."""
    ground.labels[vertex] = label
    ground.sizes[label] += 1
    treap.mark(ground.spine, vertex, 1)
