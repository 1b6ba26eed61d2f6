"""The facts about a graph that bear on the choice of learner."""

from dataclasses import dataclass

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Ints
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.search import breadth_first
from stream_app.graph.treap import COUNT
from stream_app.scoring.bounds import Cuts, mistake_bounds

_DIAMETER_SEARCHES = 4


@dataclass(frozen=True)
class LabelSummary:
    """How the labels lie on the graph.

    `labelled_edges` have a label at both ends, and `cut` counts those whose labels differ.
    `chance_cut` is the cut to expect if the labels were shuffled.
    """

    labelled: int
    classes: int
    largest_class: int
    labelled_edges: int
    cut: int
    chance_cut: float
    spine_cut: int
    bounds: dict[str, float]


@dataclass(frozen=True)
class Inspection:
    """A graph's sizes. `diameter` is a lower bound on that of the largest component."""

    vertices: int
    edges: int
    components: int
    largest_component: int
    isolated: int
    largest_degree: int
    diameter: int
    labels: LabelSummary | None

    @property
    def advice(self) -> str:
        """Which learner to try."""
        labels = self.labels
        if labels is None or not labels.chance_cut:
            return (
                "Start with auto. With labels on both ends of some edges, "
                "this says whether neighbours agree."
            )
        if labels.cut > 0.8 * labels.chance_cut:
            return (
                "Neighbours agree little more than by chance, or less. Use auto, "
                "and check that it beats majority."
            )
        if labels.bounds.get("spine", np.inf) < labels.labelled / 4:
            return (
                "The cut is small, so the spine's bound is a real guarantee. Use auto, "
                "or spine for most speed."
            )
        return "Neighbours tend to agree, though the bounds promise little. Use auto."


def inspect(dataset: Dataset) -> Inspection:
    """Measure a graph, and its labels if it has any."""
    graph = LabelledGraph.of(dataset)
    offsets, targets, _ = graph.adjacency.compressed(np.arange(graph.vertices))
    degrees = graph.adjacency.rows[: graph.vertices, DEGREE]
    components = graph.spine.all_components()
    sizes = graph.spine.nodes[components, COUNT]
    diameter = 0
    if graph.vertices:
        largest = components[[sizes.argmax()]]
        diameter = _diameter_at_least(offsets, targets, start=graph.spine.order(largest).item(0))
    return Inspection(
        vertices=graph.vertices,
        edges=graph.edges,
        components=graph.components,
        largest_component=int(sizes.max(initial=0)),
        isolated=int((degrees == 0).sum()),
        largest_degree=int(degrees.max(initial=0)),
        diameter=diameter,
        labels=_summarise_labels(graph, degrees, targets),
    )


def _diameter_at_least(offsets: Ints, targets: Ints, start: int) -> int:
    """The most hops in a few searches, each from the farthest vertex that the last one reached."""
    diameter = 0
    for _ in range(_DIAMETER_SEARCHES):
        order, hops = breadth_first(offsets, targets, start)
        start = order.item(-1)
        diameter = max(diameter, hops.item(-1))
    return diameter


def _summarise_labels(graph: LabelledGraph, degrees: Ints, targets: Ints) -> LabelSummary | None:
    """`targets` lists each vertex's neighbours in turn, so it has every edge twice."""
    labelled = int(graph.class_sizes.sum())
    if not labelled:
        return None
    has_label = graph.labels >= 0
    source_has_label = np.repeat(has_label[: graph.vertices], degrees)
    labelled_edges = int((source_has_label & has_label[targets]).sum()) // 2
    class_sizes = graph.class_sizes.astype(float)
    agreeing_pairs = (class_sizes * (class_sizes - 1)).sum()
    chance_of_agreeing = agreeing_pairs / max(1, labelled * (labelled - 1))
    cuts = Cuts.of(graph)
    return LabelSummary(
        labelled=labelled,
        classes=len(graph.classes),
        largest_class=int(class_sizes.max()),
        labelled_edges=labelled_edges,
        cut=int(cuts.edges.sum()),
        chance_cut=float(labelled_edges * (1 - chance_of_agreeing)),
        spine_cut=int(cuts.spine.sum()),
        bounds=mistake_bounds(graph),
    )
