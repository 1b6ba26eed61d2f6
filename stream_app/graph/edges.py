"""Whole graphs in columns: what readers, generators and constructions hand to the engine."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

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


class FeatureRow(NamedTuple):
    """Some of a vertex's features, and when they were known, in seconds since 1970."""

    vertex: str
    values: dict[str, float | str | bool | None]
    time: float | None = None


@dataclass(frozen=True)
class Dataset:
    """A graph, its (vertex, label) rows in trial order, and its features. The graph includes every vertex named.

    Times are seconds since 1970, one for each edge or label row. With `edge_times`, the edges are a file's rows in time
    order, repeats and all. With `label_times`, the label rows are in time order.
    """

    edges: EdgeList
    labels: list[tuple[str, str]] = field(default_factory=list)
    features: Collection[FeatureRow] = ()
    edge_times: Floats | None = None
    label_times: Floats | None = None
