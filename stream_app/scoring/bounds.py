"""The cut of a labelling, and the ceilings on mistakes that follow from it.

Each bound is for one component, and a graph's is their sum. They hold for any order of trials, if the graph is fixed,
labels never change, and each label is revealed before the next query.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.resistance import HEAVIEST, LIGHTEST, all_factor_well
from stream_app.graph.treap import COUNT, PARENT
from stream_app.learners.auto import GUARD_SLACK


class Cuts(NamedTuple):
    """For each component: its size, and how its labelling sits on it. An edge with an unlabelled end is not cut."""

    vertices: Floats
    classes: Floats  # 3 stands for more
    edges: Floats  # cut edges
    weight: Floats  # their weight
    spine: Floats  # cut edges of the spine
    tour: Floats  # the resistance of a walk around the spanning tree
    lightest: Floats
    heaviest: Floats

    @classmethod
    def of(cls, graph: LabelledGraph) -> "Cuts":
        spine, adjacency, components = graph.spine, graph.adjacency, graph.spine.all_components()
        order = spine.order(components)
        layout = order, spine.nodes[2 * order, PARENT], spine.nodes[components, COUNT]
        return cls(*_measure(adjacency.rows, adjacency.targets, adjacency.weights, graph.labels, *layout).T)


def mistake_bounds(graph: LabelledGraph) -> dict[str, float]:
    """The bound of each learner that has one; none unless every vertex is labelled."""
    if not graph.vertices or graph.class_sizes.sum() < graph.vertices:
        return {}
    cuts = Cuts.of(graph)
    spine = float(spine_bound(cuts).sum())
    bounds = {"auto": 2 * spine + GUARD_SLACK + 1, "spine": spine}
    lightest, heaviest = cuts.lightest.min(), cuts.heaviest.max()
    if lightest >= LIGHTEST * max(1, heaviest) and heaviest <= HEAVIEST:  # or Pounce runs on other weights than these
        bounds["pounce-exact"] = float(pounce_bound(cuts, with_tree=True).sum())
        if all_factor_well(graph):  # or its kernel is a sampled one, with resistances of its own
            bounds["pounce"] = bounds["pounce-exact"]
        bounds["pounce-no-tree"] = float(pounce_bound(cuts, with_tree=False).sum())
    return bounds


def spine_bound(cuts: Cuts) -> Floats:
    """Herbster, Lever and Pontil's bound for two classes; for more, one mistake and two bisections for each run."""
    doubled, runs = 2 * cuts.edges, cuts.spine + 1
    two = doubled * np.log2(np.maximum(1, (cuts.vertices - 1) / np.maximum(1, doubled))) + doubled / np.log(2) + 1
    return np.where(cuts.classes <= 2, two, runs * (1 + 2 * np.log2(cuts.vertices / runs)))


def pounce_bound(cuts: Cuts, with_tree: bool) -> Floats:
    """N(ρ) + 4Φρ + 1, where N(ρ) sets of resistance diameter ρ cover the graph, for the better of two covers.

    One cuts the tour of the spanning tree into stretches of resistance ρ, at the best ρ. The other is a single set,
    whose diameter the support tree limits. The tree adds at most the spine's cut to Φ.
    """
    rate = 4 * (cuts.weight + with_tree * cuts.spine)
    cost = 2 * np.sqrt(cuts.tour * rate)
    if with_tree:
        depth = np.log2(cuts.vertices)
        cost = np.minimum(cost, rate * (depth + 1) * (depth + 4) * np.log2(depth + 2) ** 2)
    return np.where(cuts.edges > 0, cost + 2, 1)


@kernel
def _measure(
    rows: Ints, targets: Ints, weights: Floats, labels: Ints, order: Ints, parents: Ints, sizes: Ints
) -> Floats:
    """The fields of `Cuts`, a row for each component. `order` is the spine, and `parents` follows it."""
    table = np.empty((len(sizes), 8))
    end = 0
    for component in range(len(sizes)):
        first = second = previous = -1
        classes = edges = weight = spine = tour = heaviest = 0.0
        lightest = np.inf
        for place in range(end, end + sizes[component]):
            v = order[place]
            label = labels[v]
            if label >= 0:
                spine += previous >= 0 and label != previous
                previous = label
                if label != first and label != second and classes < 3:
                    first, second, classes = label, first, classes + 1
            for k in range(rows[v, START], rows[v, START] + rows[v, DEGREE]):
                lightest, heaviest = min(lightest, weights[k]), max(heaviest, weights[k])
                if targets[k] == parents[place]:
                    tour += 2 / weights[k]
                if labels[targets[k]] >= 0 and labels[targets[k]] < label:
                    edges, weight = edges + 1, weight + weights[k]
        end += sizes[component]
        table[component] = float(sizes[component]), classes, edges, weight, spine, tour, lightest, heaviest
    return table
