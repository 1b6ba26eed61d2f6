"""The cut of a labelling, and the mistake bounds that follow from it.

The cut Φ is the number, or the weight, of the edges whose ends have different labels. Each bound is
for one component, and a graph's is their sum. They hold for any order of trials, if the graph is
fixed, labels never change, and each label is revealed before the next query.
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
    """What the bounds need to know of a labelled graph. Each array has an entry for each component.

    An edge with an unlabelled end is not cut.
    """

    vertices: Floats
    classes: Floats  # 3 stands for three or more
    edges: Floats  # the number of cut edges
    weight: Floats  # their weight
    spine: Floats  # the number of cut edges of the spine
    tour: Floats  # the resistance of a walk around the spanning tree
    lightest: Floats  # the least weight of any edge
    heaviest: Floats  # the greatest

    @classmethod
    def of(cls, graph: LabelledGraph) -> "Cuts":
        spine = graph.spine
        adjacency = graph.adjacency
        components = spine.all_components()
        order = spine.order(components)
        parents = spine.nodes[2 * order, PARENT]
        sizes = spine.nodes[components, COUNT]
        table = _measure_components(
            adjacency.rows,
            adjacency.targets,
            adjacency.weights,
            graph.labels,
            order,
            parents,
            sizes,
        )
        return cls(*table.T)


def mistake_bounds(graph: LabelledGraph) -> dict[str, float]:
    """The bound of each learner that has one. There are none unless every vertex is labelled."""
    if not graph.vertices or graph.class_sizes.sum() < graph.vertices:
        return {}
    cuts = Cuts.of(graph)
    spine = float(spine_bound(cuts).sum())
    bounds = {"auto": 2 * spine + GUARD_SLACK + 1, "spine": spine}

    # Pounce clips extreme weights, and then runs on another graph than the one measured here.
    lightest = cuts.lightest.min()
    heaviest = cuts.heaviest.max()
    if lightest < LIGHTEST * max(1, heaviest) or heaviest > HEAVIEST:
        return bounds
    bounds["pounce-exact"] = float(pounce_bound(cuts, with_tree=True).sum())
    if all_factor_well(graph):  # otherwise `pounce` uses approximate resistances
        bounds["pounce"] = bounds["pounce-exact"]
    bounds["pounce-no-tree"] = float(pounce_bound(cuts, with_tree=False).sum())
    return bounds


def spine_bound(cuts: Cuts) -> Floats:
    """The most mistakes that the learner `spine` can make on each component.

    For two classes this is 2Φ·max(0, log₂((n − 1) / 2Φ)) + 2Φ / ln 2 + 1, from Herbster, Lever and
    Pontil, "Online Prediction on Large Diameter Graphs", NIPS 2008. With more classes, each run of
    one class along the spine costs one mistake, and a binary search for each of its two ends.
    """
    twice_cut = 2 * cuts.edges
    edges_per_cut = (cuts.vertices - 1) / np.maximum(1, twice_cut)
    two_classes = twice_cut * np.log2(np.maximum(1, edges_per_cut)) + twice_cut / np.log(2) + 1
    runs = cuts.spine + 1
    more_classes = runs * (1 + 2 * np.log2(cuts.vertices / runs))
    return np.where(cuts.classes <= 2, two_classes, more_classes)


def pounce_bound(cuts: Cuts, with_tree: bool) -> Floats:
    """The most mistakes that Pounce can make on each component.

    This is N(ρ) + 4Φρ + 1, where N(ρ) sets of resistance diameter ρ cover the graph. It is from
    Herbster, "Exploiting Cluster-Structure to Predict the Labeling of a Graph", ALT 2008. The best
    cover is hard to find, so the better of two simple ones is used.
    """
    # The support tree adds at most the spine's cut to Φ.
    cut = cuts.weight + cuts.spine if with_tree else cuts.weight
    # Stretches of the tour have N(ρ) ≤ tour / ρ + 1. This is tour / ρ + 4Φρ at the best ρ.
    cost = 2 * np.sqrt(cuts.tour * (4 * cut))
    if with_tree:
        # A single set, whose diameter the support tree limits.
        depth = np.log2(cuts.vertices)
        single_set_cost = 4 * cut * (depth + 1) * (depth + 4) * np.log2(depth + 2) ** 2
        cost = np.minimum(cost, single_set_cost)
    return np.where(cuts.edges > 0, cost + 2, 1)


@kernel
def _measure_components(
    rows: Ints,
    targets: Ints,
    weights: Floats,
    labels: Ints,
    order: Ints,
    parents: Ints,
    sizes: Ints,
) -> Floats:
    """A row for each component, with the fields of `Cuts` as its columns.

    `rows`, `targets` and `weights` are the graph's adjacency. `order` lists the vertices along the
    spine, one component after another, and `parents` their parents in the spanning tree.
    """
    table = np.empty((len(sizes), 8))
    start = 0
    for component in range(len(sizes)):
        # Classes are counted only up to 3, so it is enough to remember two.
        newer_class = older_class = -1
        previous_label = -1
        classes = cut_edges = cut_weight = spine_cut = tour = heaviest = 0.0
        lightest = np.inf
        for position in range(start, start + sizes[component]):
            vertex = order[position]
            label = labels[vertex]
            if label >= 0:
                if previous_label >= 0 and label != previous_label:
                    spine_cut += 1
                previous_label = label
                if label != newer_class and label != older_class and classes < 3:
                    older_class = newer_class
                    newer_class = label
                    classes += 1
            first_edge = rows[vertex, START]
            for edge in range(first_edge, first_edge + rows[vertex, DEGREE]):
                neighbour = targets[edge]
                lightest = min(lightest, weights[edge])
                heaviest = max(heaviest, weights[edge])
                if neighbour == parents[position]:
                    tour += 2 / weights[edge]  # the tour crosses each tree edge twice
                if 0 <= labels[neighbour] < label:  # counts a cut edge at one of its ends
                    cut_edges += 1
                    cut_weight += weights[edge]
        start += sizes[component]
        size = float(sizes[component])
        table[component] = size, classes, cut_edges, cut_weight, spine_cut, tour, lightest, heaviest
    return table
