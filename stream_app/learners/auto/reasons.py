"""Why a class has its probability: the parts due to groups of evidence, and the labels that may have weighed most."""

from itertools import permutations

import numpy as np

from stream_app.graph import walk
from stream_app.graph.arrays import Floats
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import softmax
from stream_app.learners.auto.opinion import REACH

_SUSPECTS = 6


def shares(
    weights: Floats, table: Floats, label: int, groups: dict[str, list[int]], prior: float | None = None
) -> dict[str, float]:
    """Parts that add up to the probability of a class, one for each named group of columns.

    The first group's part is the probability that it gives alone, or `prior`. Each other's is its Shapley value: what
    it adds, averaged over the orders in which the groups could be added.
    """
    first, *others = groups

    def given(names: tuple[str, ...]) -> float:
        columns, weighed = [column for name in (first, *names) for column in groups[name]], table.copy()
        kept = np.zeros(len(weights))
        kept[columns] = weights[columns]
        softmax.weigh(kept, weighed)
        return softmax.chance_of(weighed, label)

    parts = dict.fromkeys(groups, 0.0) | {first: given(()) if prior is None else prior}
    orders = list(permutations(others))
    for order in orders:
        before = parts[first]
        for place, name in enumerate(order):
            after = given(order[: place + 1])
            parts[name] += (after - before) / len(orders)
            before = after
    return parts


def weightiest(losses: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """The vertices without which the score would fall, by how far it would."""
    return sorted([(vertex, float(loss)) for vertex, loss in losses if loss > 0], key=lambda pair: -pair[1])


def suspects(graph: LabelledGraph, vertex: int, label: int, on_spine: int) -> list[int]:
    """The labelled vertices that the walks meet most, of a class and of the others, and the nearest on the spine."""
    edges = graph.adjacency
    found, reached, mass = walk.walk_from(edges.rows, edges.targets, edges.weights, graph.labels, vertex, vertex, REACH)
    order = np.argsort(-mass[walk.STOPPED, :found] - mass[walk.VISITED, :found] / 10, kind="stable")
    vertices, labels = reached[walk.VERTEX, order], reached[walk.LABEL, order]
    alike, unlike = vertices[labels == label][:_SUSPECTS], vertices[(labels >= 0) & (labels != label)][:2]
    return list(dict.fromkeys([*alike.tolist(), *unlike.tolist(), on_spine]))
