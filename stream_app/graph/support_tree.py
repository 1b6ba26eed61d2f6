"""The binary support tree of Herbster, Lever and Pontil (2008), which gives any graph a small
resistance diameter.
"""

import numpy as np

from stream_app.graph.arrays import Floats, Ints


def support_tree(leaves: Ints) -> tuple[Ints, Ints, Floats]:
    """The edges (lower end, upper end, weight) of a binary tree of least depth over two or more
    leaves, in order.

    The leaves are a permutation of 0 … n − 1, and the inner vertices are n … 2n − 2, the root
    first. An odd stretch gives its middle leaf to the left. An edge whose lower end is at depth d
    weighs 1 / ((d + 1) log₂²(d + 1)).

    >>> lower, upper, weight = support_tree(np.array([2, 0, 1]))
    >>> lower.tolist(), upper.tolist(), weight.round(3).tolist()
    ([4, 1, 2, 0], [3, 3, 4, 4], [0.5, 0.5, 0.133, 0.133])
    """
    size = len(leaves)
    starts = np.array([0])
    ends = np.array([size])
    inner = np.array([size])
    levels: list[tuple[Ints, Ints, Floats]] = []
    while len(inner):
        middles = (starts + ends + 1) // 2
        starts = np.column_stack([starts, middles]).ravel()
        ends = np.column_stack([middles, ends]).ravel()
        branches = ends - starts > 1
        lower = np.where(branches, inner[-1] + np.cumsum(branches), leaves[starts])
        depth = len(levels) + 1
        levels.append(
            (
                lower,
                np.repeat(inner, 2),
                np.full(len(lower), 1 / ((depth + 1) * np.log2(depth + 1) ** 2)),
            )
        )
        starts = starts[branches]
        ends = ends[branches]
        inner = lower[branches]
    lower, upper, weights = map(np.concatenate, zip(*levels, strict=True))
    return lower, upper, weights
