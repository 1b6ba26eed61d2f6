"""Turn the edges that a file lists into a simple graph with similarities for weights."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights
from stream_app.inputs.edge_rows import select

Weights = Literal["similarities", "lengths", "ignored"]


def bad_weight(source: str, target: str, weight: str, fault: str) -> str:
    """The message for a weight that cannot be used."""
    edge = f"{brief(source)}-{brief(target)}"
    subject = f"weight {brief(weight)}" if weight else "weight"
    return f"{subject} on {edge} {fault}; fix it or pass --unweighted"


def similarities(listed: EdgeList, meaning: Weights, where: Callable[[int], str]) -> EdgeList:
    """Check the listed weights, and invert lengths.

    `where` names the place of an edge. Loops are let through. An interaction may have a weight or a
    length of zero or less, which adds no weight.
    """
    weights: Floats = listed.weights
    if meaning == "ignored":
        weights = unit_weights(len(weights))
    elif meaning == "lengths":
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / weights
    is_loop = listed.sources == listed.targets
    bad = ~((weights > 0) & (weights < np.inf)) & ~is_loop
    if listed.interactions is not None and meaning != "ignored":
        adds_none = is_loop | (np.isfinite(listed.weights) & (listed.weights <= 0))
        weights = np.where(adds_none & ~np.isfinite(weights), 0, weights)
        bad &= ~adds_none
    if bad.any():
        at = int(bad.argmax())
        weight = listed.weights[at]
        if -np.inf < weight <= 0:
            fault = "is not above zero"
        elif np.isfinite(weight):
            fault = "is too small"  # a length whose inverse overflows
        else:
            fault = "is not finite"
        ends = listed.ids[listed.sources[at]], listed.ids[listed.targets[at]]
        raise InputError(f"{where(at)}: {bad_weight(*ends, f'{weight:g}', fault)}")
    return replace(listed, weights=weights)


def without_loops(edges: EdgeList) -> EdgeList:
    proper = edges.sources != edges.targets
    return edges if proper.all() else select(edges, proper)


def merged(edges: EdgeList, summed: bool = False) -> EdgeList:
    """Keep the first of each repeated edge, whichever way it points.

    It takes the largest of their weights or, if `summed`, their sum.

    >>> twice = EdgeList.of([("a", "b", 1.0), ("b", "a", 3.0)])
    >>> merged(twice).weights, merged(twice, summed=True).weights
    (array([3.]), array([4.]))
    """
    # Each array is deleted as soon as it has been used, to keep the peak of memory low.
    keys = _keys(edges)
    keys.sort()
    begins_group = np.concatenate(([True], keys[1:] != keys[:-1]))
    del keys
    if begins_group.all():
        return edges
    order = _keys(edges).argsort().astype(np.int32)
    firsts = np.empty_like(order)  # for each row, the first row of the same edge
    first_of_group = np.minimum.reduceat(order, np.flatnonzero(begins_group))
    firsts[order] = first_of_group[begins_group.cumsum(dtype=np.int32) - 1]
    del order, begins_group, first_of_group
    weights = np.zeros(len(firsts))
    with np.errstate(over="ignore"):
        # This goes in the rows' order, so a sum rounds as it would in a stream.
        combine = np.add if summed else np.maximum
        combine.at(weights, firsts, edges.weights)
    del firsts
    overflowed = np.flatnonzero(weights == np.inf)
    if len(overflowed):
        at = overflowed[0]
        ends = f"{brief(edges.ids[edges.sources[at]])}-{brief(edges.ids[edges.targets[at]])}"
        raise InputError(
            f"the weights on {ends} add up to more than a number can hold; scale them down"
        )
    return select(replace(edges, weights=weights), weights > 0)


def _keys(edges: EdgeList) -> np.ndarray:
    """One number for each pair of ends."""
    keys = np.minimum(edges.sources, edges.targets).astype(np.int64)
    keys *= len(edges.ids)
    keys += np.maximum(edges.sources, edges.targets)
    return keys
