"""The smoothest eigenvectors of a graph's random walk, without a dense matrix."""

from collections.abc import Callable

import numpy as np
import qdldl
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from stream_app.errors import InputError
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.laplacian import factors_well

DENSE = 200  # points; up to this many, a dense solver is the quickest
SHIFT = 1e-9  # makes the Laplacian invertible
TOLERANCE = 1e-7
RESTARTS = 300


def walk_eigenvectors(arcs: sparse.csr_array, components: Ints, count: int) -> Floats:
    """The `count` eigenvectors of D⁻¹W with the largest eigenvalues, as columns of equal D-norm.

    Every point needs an edge. The first columns mark the components, which are numbered from 0 and fewer than `count`.
    """
    n, known = len(components), int(components.max()) + 1
    degrees = arcs.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    symmetric = scale @ arcs @ scale  # has the same eigenvalues, and eigenvectors larger by √degree
    flat = np.eye(known)[components] * np.sqrt(degrees / np.bincount(components, degrees)[components])[:, None]
    if n <= max(DENSE, 5 * count):
        rest = linalg.eigh(symmetric.toarray() - 3 * flat @ flat.T, subset_by_index=(n - count + known, n - 1))[1]
    elif _narrow(arcs, components):
        laplacian = sparse.eye_array(n) * (1 + SHIFT) - sparse.triu(symmetric)
        rest = _leading(qdldl.Solver(sparse.csc_matrix(laplacian), upper=True).solve, flat, count - known)
    else:
        rest = _leading(lambda vector: symmetric @ vector + vector, flat, count - known)
    return scale @ np.c_[flat, rest[:, ::-1]]


def _narrow(arcs: sparse.csr_array, components: Ints) -> bool:
    """Whether to iterate with the Laplacian's inverse.

    A long, narrow graph has crowded eigenvalues, which the inverse spreads, and it is cheap to factor.
    """
    parts = (arcs[components == part][:, components == part] for part in range(components.max() + 1))
    return all(factors_well(part.indptr, part.indices) for part in parts)


def _leading(apply: Callable[[Floats], Floats], known: Floats, count: int) -> Floats:
    """The leading eigenvectors of a positive operator, other than some known ones, by Lanczos iteration."""

    def beside(vector: Floats) -> Floats:
        return vector - known @ (known.T @ vector)

    n = len(known)
    operator = LinearOperator((n, n), lambda vector: beside(apply(beside(vector))), dtype=float)
    start = np.random.default_rng(0).normal(size=n)
    try:
        return eigsh(operator, count, which="LA", v0=start, tol=TOLERANCE, maxiter=RESTARTS)[1]
    except ArpackNoConvergence:
        raise InputError(
            "the graph has too many equally weak cuts to choose among; link more points, or weigh the edges more evenly"
        ) from None
