"""The leading eigenvectors of a graph's random walk, without a dense matrix."""

from collections.abc import Callable

import numpy as np
import qdldl
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from stream_app.errors import InputError
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.laplacian import factors_well

_MAX_DENSE_POINTS = 200  # up to this many, a dense solver is the quickest
_SHIFT = 1e-9  # added to the Laplacian's diagonal, to make it invertible
_TOLERANCE = 1e-7
_MAX_RESTARTS = 300


def walk_eigenvectors(arcs: sparse.csr_array, components: Ints, count: int) -> Floats:
    """The `count` eigenvectors of D⁻¹W with the largest eigenvalues, as columns of equal D-norm.

    W is `arcs`, and D holds the degrees, so every point needs an edge. `components` numbers each
    point's component from 0, and there must be fewer than `count`. The first columns of the result
    are constant on one component each, and zero elsewhere.
    """
    n = len(components)
    component_count = int(components.max()) + 1
    wanted = count - component_count

    # D^(−1/2) W D^(−1/2) has the same eigenvalues, and eigenvectors that are larger by √degree.
    degrees = arcs.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    symmetric = scale @ arcs @ scale

    # Each component has a known eigenvector of eigenvalue 1.
    volumes = np.bincount(components, degrees)
    indicators = np.eye(component_count)[components]
    known = indicators * np.sqrt(degrees / volumes[components])[:, None]

    if n <= max(_MAX_DENSE_POINTS, 5 * count):
        deflated = symmetric.toarray() - 3 * known @ known.T  # their eigenvalue is now the least
        _, others = linalg.eigh(deflated, subset_by_index=(n - wanted, n - 1))
    elif _all_factor_well(arcs, components):
        # Such a graph is long and narrow. Its eigenvalues are crowded, and inverting spreads them.
        laplacian = sparse.eye_array(n) * (1 + _SHIFT) - sparse.triu(symmetric)
        factor = qdldl.Solver(sparse.csc_matrix(laplacian), upper=True)
        others = _lanczos(factor.solve, known, wanted)
    else:
        # Adding the identity makes every eigenvalue at least 0.
        others = _lanczos(lambda vector: symmetric @ vector + vector, known, wanted)
    return scale @ np.c_[known, others[:, ::-1]]


def _all_factor_well(arcs: sparse.csr_array, components: Ints) -> bool:
    """Whether the Laplacian of every component has a sparse factor."""
    for component in range(components.max() + 1):
        members = components == component
        subgraph = arcs[members][:, members]
        if not factors_well(subgraph.indptr, subgraph.indices):
            return False
    return True


def _lanczos(multiply: Callable[[Floats], Floats], known: Floats, count: int) -> Floats:
    """The `count` leading eigenvectors of a positive operator, other than the `known` ones.

    They come in rising order of their eigenvalues.
    """

    def deflate(vector: Floats) -> Floats:
        return vector - known @ (known.T @ vector)

    n = len(known)
    operator = LinearOperator(
        (n, n), lambda vector: deflate(multiply(deflate(vector))), dtype=float
    )
    start = np.random.default_rng(0).normal(size=n)
    try:
        _, vectors = eigsh(
            operator, count, which="LA", v0=start, tol=_TOLERANCE, maxiter=_MAX_RESTARTS
        )
    except ArpackNoConvergence:
        raise InputError(
            "the graph has too many equally weak cuts to choose among; link more points, "
            "or weigh the edges more evenly"
        ) from None
    return vectors
