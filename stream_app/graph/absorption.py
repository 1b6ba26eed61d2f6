"""Where a random walk first meets a label, exactly."""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.laplacian import Laplacian, conjugate_gradients, factors_well

# Of the heaviest weight in reach; a lighter edge would vanish from its vertex's total.
LEAST_SHARE = 1e-12
_STEPS_BEFORE_FACTORING = 400


def absorption(graph: LabelledGraph, vertex: int) -> tuple[Ints, Floats]:
    """The labelled vertices that a walk from an unlabelled one can meet first, and the probability
    of each.

    That is the current reaching each when they are all grounded and one unit enters at the vertex:
    one solve, over the unlabelled region around it, for any number of classes.
    """
    adjacency = graph.adjacency
    region = _region(adjacency.rows, adjacency.targets, graph.labels, vertex)
    offsets, targets, weights = adjacency.compressed(region)
    weights = np.maximum(weights / weights.max(), LEAST_SHARE)
    sources = np.repeat(np.arange(len(region)), np.diff(offsets))
    inside = graph.labels[targets] < 0
    place = np.empty(len(graph.labels), np.int32)
    place[region] = np.arange(len(region))
    offsets = np.concatenate([[0], np.cumsum(inside)])[offsets]
    system = (
        offsets,
        place[targets[inside]],
        weights[inside],
        np.bincount(sources, weights).astype(float),
    )

    current = np.zeros(len(region))
    current[0] = 1
    potentials, solved = conjugate_gradients(*system, current, _STEPS_BEFORE_FACTORING)
    if not solved:
        potentials = Laplacian(
            *system, "factor" if factors_well(*system[:2]) else "iterate"
        ).potentials(0)
    ends, arriving = np.unique(targets[~inside], return_inverse=True)
    return ends, np.bincount(
        arriving, weights[~inside] * potentials[sources[~inside]].clip(min=1e-300)
    ).astype(float)


@kernel
def _region(rows: Ints, targets: Ints, labels: Ints, start: int) -> Ints:
    """The vertices reached from `start`, which comes first, without passing a labelled one."""
    region = np.empty(len(labels), np.int64)
    seen = np.zeros(len(labels), np.bool_)
    region[0] = start
    seen[start] = True
    done = 0
    found = 1
    while done < found:
        v = region[done]
        done += 1
        for k in range(rows[v, START], rows[v, START] + rows[v, DEGREE]):
            if labels[targets[k]] < 0 and not seen[targets[k]]:
                region[found] = targets[k]
                seen[targets[k]] = True
                found += 1
    return region[:found]
