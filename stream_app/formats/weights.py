"""Turn the edges that a file lists into a simple graph with similarities for weights."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights

Weights = Literal["similarities", "lengths", "ignored"]


def bad_weight(source: str, target: str, weight: str, fault: str) -> str:
    """The message for a weight that cannot be used."""
    edge = f"{brief(source)}-{brief(target)}"
    return f"weight {brief(weight) + ' ' if weight else ''}on {edge} {fault}; fix it or pass --unweighted"


def similarities(listed: EdgeList, meaning: Weights, where: Callable[[int], str]) -> EdgeList:
    """Check the listed weights, and invert lengths. `where` names the place of an edge. Loops are let through."""
    weights: Floats = listed.weights
    if meaning == "ignored":
        weights = unit_weights(len(weights))
    elif meaning == "lengths":
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / weights
    bad = ~((weights > 0) & (weights < np.inf)) & (listed.sources != listed.targets)
    if bad.any():
        at = int(bad.argmax())
        weight = listed.weights[at]
        fault = "is not above zero" if weight <= 0 else "is too small" if weight < np.inf else "is not finite"
        ends = listed.ids[listed.sources[at]], listed.ids[listed.targets[at]]
        raise InputError(f"{where(at)}: {bad_weight(*ends, f'{weight:g}', fault)}")
    return EdgeList(listed.ids, listed.sources, listed.targets, weights)


def select(edges: EdgeList, which: np.ndarray) -> EdgeList:
    """The edges at some positions, or under a mask."""
    return EdgeList(edges.ids, edges.sources[which], edges.targets[which], edges.weights[which])


def without_loops(edges: EdgeList) -> EdgeList:
    proper = edges.sources != edges.targets
    return edges if proper.all() else select(edges, proper)


def merged(edges: EdgeList, summed: bool = False) -> EdgeList:
    """Keep one of each repeated edge, whichever way it points: the first, with the largest weight or with their sum.

    >>> twice = EdgeList.of([("a", "b", 1.0), ("b", "a", 3.0)])
    >>> merged(twice).weights, merged(twice, summed=True).weights
    (array([3.]), array([4.]))
    """
    keys = _keys(edges)
    keys.sort()
    fresh = np.concatenate(([True], keys[1:] != keys[:-1]))
    del keys
    if fresh.all():
        return edges
    order = _keys(edges).argsort().astype(np.int32)
    firsts = np.empty_like(order)  # for each row, the first row of the same edge
    firsts[order] = np.minimum.reduceat(order, np.flatnonzero(fresh))[fresh.cumsum(dtype=np.int32) - 1]
    del order, fresh
    weights = np.zeros(len(firsts))
    with np.errstate(over="ignore"):
        (np.add if summed else np.maximum).at(weights, firsts, edges.weights)  # in the rows' order, as a stream adds
    del firsts
    for at in np.flatnonzero(weights == np.inf)[:1]:
        ends = f"{brief(edges.ids[edges.sources[at]])}-{brief(edges.ids[edges.targets[at]])}"
        raise InputError(f"the weights on {ends} add up to more than a number can hold; scale them down")
    return select(EdgeList(edges.ids, edges.sources, edges.targets, weights), weights > 0)


def _keys(edges: EdgeList) -> np.ndarray:
    """One number for each pair of ends."""
    keys = np.minimum(edges.sources, edges.targets).astype(np.int64)
    keys *= len(edges.ids)
    keys += np.maximum(edges.sources, edges.targets)
    return keys
