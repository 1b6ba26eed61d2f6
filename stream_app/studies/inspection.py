"""The facts about a graph that bear on the choice of learner."""

from dataclasses import dataclass

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.search import breadth_first
from stream_app.graph.treap import COUNT
from stream_app.scoring.bounds import Cuts, mistake_bounds

_SWEEPS = 4


@dataclass(frozen=True)
class Labelling:
    """`cut` counts the edges whose ends differ in label, and `chance_cut` what it would be with the labels shuffled."""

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
    """`diameter` is that of the largest component, at least: the longest path that a few searches found."""

    vertices: int
    edges: int
    components: int
    largest_component: int
    isolated: int
    largest_degree: int
    diameter: int
    labels: Labelling | None

    @property
    def advice(self) -> str:
        """Which learner to try."""
        labels = self.labels
        if labels is None or not labels.chance_cut:
            return "Start with auto. With labels on both ends of some edges, this says whether neighbours agree."
        if labels.cut > 0.8 * labels.chance_cut:
            return "Neighbours agree little more than by chance, or less. Use auto, and check that it beats majority."
        if labels.bounds.get("spine", np.inf) < labels.labelled / 4:
            return "The cut is small, so the spine's bound is a real guarantee. Use auto, or spine for most speed."
        return "Neighbours tend to agree, though the bounds promise little. Use auto."


def inspect(dataset: Dataset) -> Inspection:
    """Measure a graph, and its labels if it has any."""
    graph = LabelledGraph.of(dataset)
    offsets, targets, _ = graph.adjacency.compressed(np.arange(graph.vertices))
    degrees, components = graph.adjacency.rows[: graph.vertices, DEGREE], graph.spine.all_components()
    sizes, diameter = graph.spine.nodes[components, COUNT], 0
    if graph.vertices:
        far = graph.spine.order(components[[sizes.argmax()]]).item(0)
        for _ in range(_SWEEPS):
            order, hops = breadth_first(offsets, targets, far)
            far, diameter = order.item(-1), max(diameter, hops.item(-1))
    labelling = None
    if labelled := int(graph.class_sizes.sum()):
        known, cuts, counts = graph.labels >= 0, Cuts.of(graph), graph.class_sizes.astype(float)
        both = int((np.repeat(known[: graph.vertices], degrees) & known[targets]).sum()) // 2
        agreeing = (counts * (counts - 1)).sum() / max(1, labelled * (labelled - 1))
        labelling = Labelling(
            labelled=labelled,
            classes=len(graph.classes),
            largest_class=int(counts.max()),
            labelled_edges=both,
            cut=int(cuts.edges.sum()),
            chance_cut=float(both * (1 - agreeing)),
            spine_cut=int(cuts.spine.sum()),
            bounds=mistake_bounds(graph),
        )
    return Inspection(
        vertices=graph.vertices,
        edges=graph.edges,
        components=graph.components,
        largest_component=int(sizes.max(initial=0)),
        isolated=int((degrees == 0).sum()),
        largest_degree=int(degrees.max(initial=0)),
        diameter=diameter,
        labels=labelling,
    )
