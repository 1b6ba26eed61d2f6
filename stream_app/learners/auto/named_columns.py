"""The evidence at many vertices, as named columns on which another model can be trained.

It is not enough to hide a row's own label. Among vertices that look alike, such as the users of one
shop, each would then see all the labels but its own, and a tree would read it from the difference.
So all vertices fall into folds, and a row sees no label of its fold. The open ones do too, or the
number of labels in sight would tell a confirmed case from the rest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_app.graph import treap
from stream_app.graph.arrays import Floats, Ints, Singles, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import evidence, topics
from stream_app.learners.auto.classifier import Classifier, ClassifierArrays, as_number, weigh
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.nearness import Nearness
from stream_app.learners.auto.evidence.site import NOBODY
from stream_app.learners.auto.learner import Auto
from stream_app.learners.auto.ranker import gather, reach_in

FOLDS = 5
MOST_CLASSES = 8  # that get columns of their own
_BATCH = 20_000  # vertices whose evidence is held twice at a time

# These blocks say the same of every vertex, or have learned from the labels of every fold.
_LEFT_OUT = "prior.", "seasons.", "degree.", "affinity.", "own_history.", "features."


def named_columns(auto: Auto, vertices: Ints) -> dict[str, Singles]:
    """Columns named `topic/measure`, and `topic/measure(class)`, with NaN for a missing value.

    A vertex of -1 is unknown, and has only missing values.
    """
    graph = auto.graph
    classifier = auto.classifier
    blocks = _describing_blocks(auto)
    classes = _chosen_classes(graph, classifier)
    width = len(classifier.blocks.columns) if classifier else 0
    described = np.full((len(vertices), len(blocks.columns)), np.nan, np.float32)
    by_class = np.full((len(vertices), len(classes), width), np.nan, np.float32)
    time = as_number(graph.now)
    for places, arrays in _batches(graph, vertices):
        some = vertices[places].astype(np.int64)
        rows = np.zeros((len(some), len(blocks.columns)))
        block_arrays = _with_case_rate(blocks, graph, arrays.sizes)
        gather(
            arrays, block_arrays, graph.positive_class, reach_in(graph), some, NOBODY, time, rows
        )
        described[places] = rows
        if classifier is not None:
            by_class[places] = _tables(_reading(classifier, arrays), some, time, classes)

    columns: dict[str, Singles] = {}
    for place, name in _kept_columns(blocks):
        columns.setdefault(name, described[:, place])  # two blocks may share a measure
    if classifier is not None:
        for place, name in _kept_columns(classifier.blocks):
            for k, label in enumerate(classes.tolist()):
                columns[f"{name}({graph.classes[label]})"] = by_class[:, k, place]
    return columns


def _describing_blocks(auto: Auto) -> BlockSet:
    """The blocks whose columns describe a vertex, and not a class."""
    if auto.ranker is not None:
        return auto.ranker.blocks
    if auto.classifier is not None and auto.classifier.trees is not None:
        return auto.classifier.trees.blocks
    return BlockSet(auto.graph, evidence.BESIDE_CLASSES + evidence.FOR_TREES)


def _chosen_classes(graph: LabelledGraph, classifier: Classifier | None) -> Ints:
    """The positive class and the commonest others, in the order of their names."""
    counts = [] if classifier is None else classifier.label_counts().tolist()
    held = [label for label, count in enumerate(counts) if count]
    held.sort(key=lambda label: (label != graph.positive_class, -counts[label]))
    return np.array(sorted(held[:MOST_CLASSES], key=graph.classes.__getitem__), np.int64)


def _kept_columns(blocks: BlockSet) -> Iterator[tuple[int, str]]:
    """The place and the name of each column that is handed out."""
    for place, column in enumerate(topics.columns_of(blocks)):
        if not blocks.columns[place].startswith(_LEFT_OUT):
            yield place, f"{column.topic.name}/{column.measure}"


def _batches(graph: LabelledGraph, vertices: Ints) -> Iterator[tuple[Ints, GraphArrays]]:
    """The places of some known vertices, and the graph as they are to see it."""
    known = np.flatnonzero(vertices >= 0)
    folds = _folds_of(vertices[known].astype(np.int64))
    for fold in np.unique(folds).tolist():
        arrays = graph.arrays()
        arrays = arrays._replace(
            labels=arrays.labels.copy(), sizes=arrays.sizes.copy(), spine=arrays.spine.copy()
        )
        _take_labels_away(arrays, fold)
        places = known[folds == fold]
        for start in range(0, len(places), _BATCH):
            yield places[start : start + _BATCH], arrays


def _with_case_rate(blocks: BlockSet, graph: LabelledGraph, sizes: Ints) -> tuple[Any, ...]:
    """The blocks' arrays, with the rate of cases that these class sizes give, and not the fit's."""
    cases = sizes.item(graph.positive_class) if graph.positive_class >= 0 else 0
    rate = (cases + 1) / (graph.vertices + 1)
    return tuple(
        tagged._replace(arrays=rate) if isinstance(block, Nearness) else tagged
        for block, tagged in zip(blocks, blocks.arrays(), strict=True)
    )


def _reading(classifier: Classifier, graph: GraphArrays) -> ClassifierArrays:
    """The classifier's arrays, with another graph's labels."""
    arrays = classifier.arrays()._replace(graph=graph)
    if classifier.graph.settings.rules.labels_change:
        return arrays
    return arrays._replace(label_counts=graph.sizes)


@kernel
def _folds_of(vertices: Ints) -> Ints:
    folds = np.empty(len(vertices), np.int64)
    for k in range(len(vertices)):
        folds[k] = scrambled(vertices[k]) % FOLDS
    return folds


@kernel
def _take_labels_away(graph: GraphArrays, fold: int) -> None:
    folds = _folds_of(np.arange(len(graph.labels)))
    for vertex in range(len(folds)):
        if folds[vertex] == fold and graph.labels[vertex] >= 0:
            graph.sizes[graph.labels[vertex]] -= 1
            graph.labels[vertex] = -1
            treap.mark(graph.spine, vertex, 0)


@kernel
def _tables(classifier: ClassifierArrays, vertices: Ints, time: float, classes: Ints) -> Floats:
    """Each vertex's evidence for each of some classes. It is NaN where a class has no row."""
    found = np.full((len(vertices), len(classes), classifier.weights.shape[1]), np.nan)
    for k in range(len(vertices)):
        table = weigh(classifier, vertices[k], vertices[k], time)
        for row in range(len(table.classes)):
            for place in range(len(classes)):
                if table.classes[row] == classes[place]:
                    for column in range(found.shape[2]):
                        found[k, place, column] = table.evidence[row, column]
    return found
