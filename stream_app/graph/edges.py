"""Whole graphs in columns: what readers, generators and constructions hand to the engine."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stream_app.events import Event, Invalid
from stream_app.graph.adjacency import NO_WEIGHT
from stream_app.graph.arrays import Floats, Ints

MANY_OF_ONE_CLASS = 30  # labels


def unit_weights(count: int) -> Floats:
    """So many weights of 1, which take no memory and cannot be written to."""
    return np.broadcast_to(1.0, count)


@dataclass(frozen=True)
class Interactions:
    """What the rows of an `EdgeList` are as interactions, each from its source to its target.

    `relation_of` indexes `relations`, in which "" is the relation with no name. `features` has a
    row for each interaction and a column for each of `feature_names`, with NaN for no value.
    `times` are in seconds since 1970, with NaN for none.
    """

    relations: list[str]
    relation_of: Ints
    feature_names: list[str]
    features: Floats
    times: Floats | None = None


@dataclass(frozen=True)
class EdgeList:
    """Undirected edges over distinct `ids`, which may include vertices that have no edge.

    `sources` and `targets` index `ids`. Weights are finite and above zero. As in a graph update, a
    loop is ignored and the last of a repeated edge counts.

    With `interactions`, each row is one: rows keep their direction and their repeats, and a weight
    may be zero or less. `kinds` gives the places in `ids` of the vertices of each kind, whose ids
    already begin with `KIND:`.
    """

    ids: list[str]
    sources: Ints
    targets: Ints
    weights: Floats
    interactions: Interactions | None = None
    kinds: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def of(
        cls, edges: Iterable[tuple[str, str, float]], vertices: Iterable[str] = ()
    ) -> "EdgeList":
        """Collect (source, target, weight) rows, and any further vertices."""
        index: dict[str, int] = {}
        rows = (
            (index.setdefault(a, len(index)), index.setdefault(b, len(index)), weight)
            for a, b, weight in edges
        )
        table = np.fromiter(
            rows, [("source", np.int32), ("target", np.int32), ("weight", np.float64)]
        )
        return cls(list(index), table["source"], table["target"], table["weight"]).with_vertices(
            vertices
        )

    def linking(self) -> Floats:
        """The weights that the rows give their edges. An interaction may add none."""
        weights = np.require(self.weights, np.float64, ["C", "W"])
        return weights if self.interactions is None else np.where(weights > 0, weights, NO_WEIGHT)

    def with_vertices(self, vertices: Iterable[str]) -> "EdgeList":
        """Add the vertices that are missing, with no edges."""
        missing = dict.fromkeys(vertices)
        if missing:
            for vertex in self.ids:
                missing.pop(vertex, None)
        return replace(self, ids=[*self.ids, *missing]) if missing else self


@dataclass(frozen=True)
class Load:
    """A graph update that only adds, in columns.

    The engine treats it exactly as it would the same `GraphUpdate`.
    """

    graph: str
    edges: EdgeList


class FeatureRow(NamedTuple):
    """Some of a vertex's features, and when they were known, in seconds since 1970."""

    vertex: str
    values: dict[str, float | str | bool | None]
    time: float | None = None


@dataclass(frozen=True)
class Dataset:
    """A graph, its (vertex, label) rows in trial order, and its features.

    The graph includes every vertex named.

    Times are seconds since 1970, one for each edge or label row. With `edge_times`, the edges are a
    file's rows in time order, repeats and all. With `label_times`, the label rows are in time
    order, and NaN marks one without a time. With `features_first`, those times only order the
    labels, and every feature is known before them. `label_headers` names the columns that the
    labels and their times were read from.
    """

    edges: EdgeList
    labels: list[tuple[str, str]] = field(default_factory=list)
    features: Collection[FeatureRow] = ()
    edge_times: Floats | None = None
    label_times: Floats | None = None
    features_first: bool = False
    label_headers: Collection[str] = ()

    def sole_class(self) -> str | None:
        """The class of all the labels, if they are so many that they must be confirmed cases."""
        classes = {label for _, label in self.labels}
        return (
            classes.pop() if len(classes) == 1 and len(self.labels) >= MANY_OF_ONE_CLASS else None
        )


Step = tuple[Event | Load | Invalid, str]  # what to apply, and where it came from
