"""A graph in arrays, as PyTorch Geometric holds it. The vertices are numbered from 0."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_app.api.arguments import is_missing, shown
from stream_app.api.edge_lists import checked_weight
from stream_app.api.feature_matrices import FeatureMatrix, as_array
from stream_app.api.value_texts import ValueTexts
from stream_app.errors import InputError
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import EdgeList
from stream_app.inputs.edge_rows import as_interactions
from stream_app.inputs.files.weights import merged


@dataclass(frozen=True)
class PygArrays:
    """Checked arrays. `ends` has two rows, of positions in `vertices`."""

    vertices: list[Any]
    ends: Ints
    weights: Floats
    features: dict[int, dict[str, float]] | None
    labels: dict[int, Any]

    @classmethod
    def read(
        cls, edge_index: Any, edge_weight: Any, x: Any, y: Any, train_mask: Any
    ) -> "PygArrays":
        ends = _ends(edge_index)
        weights = _weights(edge_weight, ends.shape[1])
        features = None if x is None else dict(enumerate(FeatureMatrix(x)))
        if y is None and train_mask is not None:
            raise InputError("train_mask chooses among the labels; pass those as y")
        classes = None if y is None else _classes(y)
        sizes = {len(rows) for rows in (features, classes) if rows is not None}
        if len(sizes) > 1:
            raise InputError("x and y differ in length; each has a row for every vertex")
        if not sizes:
            named, positions = np.unique(ends, return_inverse=True)
            return cls(named.tolist(), positions.reshape(ends.shape), weights, None, {})
        [size] = sizes
        if ends.max(initial=-1) >= size:
            raise InputError(
                f"edge_index has the vertex {ends.max()}, but there are only {size:,} rows "
                "in x or y; vertices count from 0"
            )
        labels = {} if classes is None else _known_labels(classes, train_mask)
        return cls(list(range(size)), ends, weights, features, labels)

    def edge_list(self, texts: ValueTexts, directed: bool | None, summed: bool) -> EdgeList:
        """The edges, less any loops. By default they are `directed` unless each comes both ways."""
        sources, targets = self.ends
        size = len(self.vertices)
        comes_both_ways = np.array_equal(
            np.unique(sources * size + targets), np.unique(targets * size + sources)
        )
        if directed is None:
            directed = not comes_both_ways
        is_valid = np.isfinite(self.weights) & (directed | (self.weights > 0))
        for bad in np.flatnonzero(~is_valid)[:1]:
            source = self.vertices[sources[bad]]
            target = self.vertices[targets[bad]]
            checked_weight(source, target, self.weights.item(bad), above_zero=not directed)
        weights = self.weights
        if summed and comes_both_ways and not directed:
            weights = weights / 2  # the two directions are one edge
        kept = sources != targets
        edges = EdgeList(
            texts.keep_all(self.vertices),
            sources[kept].astype(np.int32),
            targets[kept].astype(np.int32),
            weights[kept],
        )
        if directed:
            return replace(edges, interactions=as_interactions(edges))
        return merged(edges, summed)


def _ends(edge_index: Any) -> Ints:
    ends = as_array(edge_index, "edge_index")
    if ends.ndim != 2 or len(ends) != 2:
        raise InputError(
            f"edge_index has shape {ends.shape}; give a row of sources and a row of targets, "
            "which for a list of pairs is its transpose"
        )
    is_numeric = ends.dtype.kind in "iuf"
    if not is_numeric or not np.all((ends >= 0) & (ends < np.inf) & (ends == np.floor(ends))):
        raise InputError(
            "edge_index must hold whole numbers from 0; for other ids, use Predictor(edges)"
        )
    return ends.astype(np.int64)


def _weights(edge_weight: Any, edges: int) -> Floats:
    if edge_weight is None:
        return np.ones(edges)
    weights = as_array(edge_weight, "edge_weight")
    if weights.shape not in ((edges,), (edges, 1)) or weights.dtype.kind not in "biuf":
        raise InputError(
            f"edge_weight has shape {weights.shape} and type {weights.dtype}; "
            f"give a number for each of the {edges:,} edges"
        )
    return weights.ravel().astype(np.float64)


def _classes(y: Any) -> list[Any]:
    classes = as_array(y, "y")
    if not classes.ndim or classes.shape[1:] not in ((), (1,)):
        raise InputError(
            f"y has shape {classes.shape}; give one class for each vertex, "
            "which for one-hot rows is y.argmax(1)"
        )
    return classes.ravel().tolist()


def _known_labels(classes: list[Any], train_mask: Any) -> dict[int, Any]:
    """The labels to learn. With no mask, -1 among classes that count from 0 is no label."""
    if train_mask is not None:
        vertices = chosen_rows(train_mask, len(classes), "train_mask")
    else:
        vertices = list(range(len(classes)))
        if 0 in (label for label in classes if not is_missing(label)):
            vertices = [vertex for vertex in vertices if classes[vertex] != -1]
    labels = {}
    for vertex in vertices:
        label = classes[vertex]
        if is_missing(label):
            continue
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"y has {shown(label)}, which is a measurement and not a class; put it in bins"
            )
        labels[vertex] = int(label) if isinstance(label, float) else label
    return labels


def chosen_rows(mask: Any, rows: int, what: str) -> list[int]:
    """The rows that a mask, or an array of their numbers, chooses among so many."""
    chosen = as_array(mask, what)
    if chosen.ndim != 1:
        raise InputError(f"{what} has shape {chosen.shape}; choose one split, as in {what}[:, 0]")
    has_only_flags = chosen.dtype.kind in "iuf" and np.isin(chosen, (0, 1)).all()
    if chosen.dtype.kind == "b" or (has_only_flags and len(chosen) > 2):
        if len(chosen) != rows:
            raise InputError(f"{what} has {len(chosen):,} entries for {rows:,} vertices")
        return np.flatnonzero(chosen).tolist()
    if len(chosen) and (chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= rows):
        raise InputError(f"{what} holds neither booleans nor vertices from 0 to {rows - 1}")
    return chosen.tolist()
