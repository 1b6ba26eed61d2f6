"""Read a graph, its labels and its features together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_app.formats.features import FeatureOptions, Features, joined, read_features
from stream_app.formats.graphs import read_graph
from stream_app.formats.labels import LabelOptions, labelled, warn_of_classes, warn_of_strangers
from stream_app.formats.listing import GraphOptions
from stream_app.formats.source import Files, Say, each, name_of
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.scoring.leaks import ADVICE, Entries, leaks


def read_dataset(
    edges: Files | None = None,
    labels: Files | None = None,
    features: Files | None = None,
    *,
    timed: bool | None = False,
    label_times: bool = False,
    say: Say = lambda _: None,
    **options: object,
) -> Dataset:
    """Read files whose columns have their usual names. `options` are those of `GraphOptions`.

    With `timed`, the edges keep their repeats and come in time order, and so do the labels if they have times.
    `label_times` asks that of the labels alone.
    """
    how = GraphOptions(timed=timed, **options)  # type: ignore[arg-type]
    dataset = None if edges is None else read_graph(edges, how, say)
    of_labels = LabelOptions(timed=bool(timed) or label_times, date_order=how.date_order)
    return completed(dataset, labels, features, say, of_labels, FeatureOptions(date_order=how.date_order))


def completed(
    graph: Dataset | None,
    labels: Files | None,
    features: Files | None,
    say: Say,
    of_labels: LabelOptions,
    of_features: FeatureOptions,
) -> Dataset:
    """Add a file of labels and a file of features to a graph. Features without a graph make one with no edges."""
    found = [read_features(path, say, of_features) for path in each(features)]
    if graph is None and found:
        graph = Dataset(EdgeList.of((), (vertex for file in found for vertex in file.vertices)))
    known = [] if graph is None else graph.edges.ids
    if labels is not None:
        dataset = labelled(graph, labels, say, of_labels)
    else:
        dataset = _with_own_labels(graph or Dataset(EdgeList.of(())), of_labels.unlabelled, say)
    for path, file in zip(each(features), found, strict=True):
        dataset = _with_vertices_of(dataset, file, name_of(path), known, say)
    return replace(dataset, features=joined(found)) if found else dataset


def _with_own_labels(graph: Dataset, unlabelled: Sequence[str], say: Say) -> Dataset:
    """Hold the labels that came with a graph or with points to the rules for a label file."""
    labels = [row for row in graph.labels if row[1] not in unlabelled]
    classes = list(dict.fromkeys(label for _, label in labels))
    warn_of_classes("the graph's own labels", classes, len(labels), "--label-attribute", say, spare=True)
    return replace(graph, labels=labels)


def _with_vertices_of(dataset: Dataset, features: Features, name: str, known: list[str], say: Say) -> Dataset:
    strangers = dict.fromkeys(features.vertices)
    listed = len(strangers)
    for vertex in known:
        strangers.pop(vertex, None)
    warn_of_strangers(name, list(strangers), listed, known, "--features-vertex-column", say)
    latest = dict(dataset.labels)
    classes = {label: code for code, label in enumerate(dict.fromkeys(latest.values()))}
    last_rows = {vertex: row for row, vertex in enumerate(features.vertices) if vertex in latest}
    truth = np.full(len(features), -1)
    truth[list(last_rows.values())] = [classes[latest[vertex]] for vertex in last_rows]
    for leak in leaks(Entries(*(getattr(features, field) for field in Entries._fields)), truth, list(classes)):
        say(f"warning: {name}: {leak}{ADVICE}")
    return replace(dataset, edges=dataset.edges.with_vertices(strangers))
