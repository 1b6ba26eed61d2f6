"""Whole graphs in columns: what readers, generators and constructions hand to the engine."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from stream_app.graph.arrays import Floats, Ints


def unit_weights(count: int) -> Floats:
    """So many weights of 1, which take no memory and cannot be written to."""
    return np.broadcast_to(1.0, count)


@dataclass(frozen=True)
class EdgeList:
    """Undirected edges over distinct `ids`, which may include vertices that have no edge.

    `sources` and `targets` index `ids`. Weights are finite and above zero. As in a graph update, a loop is ignored and
    the last of a repeated edge counts.
    """

    ids: list[str]
    sources: Ints
    targets: Ints
    weights: Floats

    @classmethod
    def of(cls, edges: Iterable[tuple[str, str, float]], vertices: Iterable[str] = ()) -> "EdgeList":
        """Collect (source, target, weight) rows, and any further vertices."""
        index: dict[str, int] = {}
        rows = ((index.setdefault(a, len(index)), index.setdefault(b, len(index)), weight) for a, b, weight in edges)
        table = np.fromiter(rows, [("source", np.int32), ("target", np.int32), ("weight", np.float64)])
        return cls(list(index), table["source"], table["target"], table["weight"]).with_vertices(vertices)

    def with_vertices(self, vertices: Iterable[str]) -> "EdgeList":
        """Add the vertices that are missing, with no edges."""
        missing = dict.fromkeys(vertices)
        if missing:
            for vertex in self.ids:
                missing.pop(vertex, None)
        return EdgeList([*self.ids, *missing], self.sources, self.targets, self.weights) if missing else self


@dataclass(frozen=True)
class Load:
    """A graph update that only adds, in columns. The engine treats it exactly as it would the same `GraphUpdate`."""

    graph: str
    edges: EdgeList


@dataclass(frozen=True)
class Dataset:
    """A graph and its (vertex, label) rows in trial order. The graph includes every labelled vertex."""

    edges: EdgeList
    labels: list[tuple[str, str]] = field(default_factory=list)
