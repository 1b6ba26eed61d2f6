"""Read a graph, its labels and its features together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_app.errors import InputError
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.inputs.files.columns_in_memory import Sources
from stream_app.inputs.files.feature_table import FeatureTable, merge_by_time
from stream_app.inputs.files.features import FeatureOptions, read_features
from stream_app.inputs.files.graphs import read_graph
from stream_app.inputs.files.label_columns import label_columns, left_out
from stream_app.inputs.files.labels import (
    LabelOptions,
    labelled,
    refuse_measurements,
    warn_of_classes,
    warn_of_unknown_vertices,
)
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.source import Files, Say, each, name_of
from stream_app.inputs.files.times import EARLY_SECONDS, RECENT_SECONDS
from stream_app.scoring.leaks import ADVICE, SparseFeatures, find_leaks


def read_dataset(
    edges: Files | None = None,
    labels: Files | None = None,
    features: Files | None = None,
    *,
    timed: bool | None = False,
    label_times: bool = False,
    positive: str | None = None,
    score: str | None = None,
    say: Say = lambda _: None,
    **options: object,
) -> Dataset:
    """Read files whose columns have their usual names. `options` are those of `GraphOptions`.

    With `timed`, the edges keep their repeats and come in time order. Labels that have times always
    do; with `timed` or `label_times`, all of them must then have one. `positive` and `score` are as
    in the tables' options.
    """
    graph_options = GraphOptions(timed=timed, **options)  # type: ignore[arg-type]
    dataset = None if edges is None else read_graph(edges, graph_options, say)
    label_options = LabelOptions(
        timed=timed is not False or label_times,
        date_order=graph_options.date_order,
        positive=positive,
    )
    feature_options = FeatureOptions(date_order=graph_options.date_order, score=score)
    return completed(dataset, labels, features, say, label_options, feature_options)


def completed(
    graph: Dataset | None,
    labels: Sources | None,
    features: Sources | None,
    say: Say,
    label_options: LabelOptions,
    feature_options: FeatureOptions,
) -> Dataset:
    """Add a file of labels and a file of features to a graph.

    Features without a graph make one with no edges.
    """
    ids = [] if graph is None else graph.edges.ids
    feature_options = replace(feature_options, timed=label_options.timed)
    found = [read_features(path, say, feature_options, ids) for path in each(features)]
    if graph is None and found:
        graph = Dataset(EdgeList.of((), (vertex for file in found for vertex in file.vertices)))
    known = [] if graph is None else graph.edges.ids
    if labels is not None:
        dataset = labelled(graph, labels, say, label_options)
    else:
        dataset = _with_own_labels(graph or Dataset(EdgeList.of(())), label_options.unlabelled, say)
    for at, path in enumerate(each(features)):
        found[at] = _without_labels(found[at], dataset, name_of(path), feature_options.score, say)
        dataset = _with_vertices_of(dataset, found[at], name_of(path), known, say)
    if label_options.timed:
        times = [("the edges", dataset.edge_times), ("the labels", dataset.label_times)]
        _refuse_unlike_times([*times, *(("the features", file.times) for file in found)])
    return replace(dataset, features=merge_by_time(found)) if found else dataset


def _refuse_unlike_times(tables: list[tuple[str, Floats | None]]) -> None:
    """Tables that are merged by time cannot have dates in one and small counts in another."""
    latest = {
        name: times[np.isfinite(times)].max(initial=0)
        for name, times in tables
        if times is not None
    }
    early = [name for name, time in latest.items() if 0 < time < EARLY_SECONDS]
    recent = [name for name, time in latest.items() if time > RECENT_SECONDS[0]]
    if early and recent:
        raise InputError(
            f"{recent[0]} have dates, but the times of {early[0]} are small numbers, which count "
            "seconds since 1970; if they are steps or a spreadsheet's day numbers, "
            "save them as dates"
        )


def _with_own_labels(graph: Dataset, unlabelled: Sequence[str], say: Say) -> Dataset:
    """Apply the rules for a label file to the labels that came with a graph or with points."""
    labels = [row for row in graph.labels if row[1] not in unlabelled]
    classes = list(dict.fromkeys(label for _, label in labels))
    refuse_measurements("the graph's own labels", classes, len(labels), "--label-attribute")
    warn_of_classes(
        "the graph's own labels", classes, len(labels), "--label-attribute", say, spare=True
    )
    return replace(graph, labels=labels)


def _without_labels(
    features: FeatureTable, dataset: Dataset, name: str, score: str | None, say: Say
) -> FeatureTable:
    """The features, less any that are the label column or its time."""
    rows = ((row.vertex, row.values) for row in features)
    found = label_columns(rows, dataset.labels, dataset.label_headers)
    columns = [column for column in found if column != score or column in dataset.label_headers]
    for column in columns:
        say(f"warning: {name}: {left_out(column)}")
    return features.without(columns) if columns else features


def _with_vertices_of(
    dataset: Dataset, features: FeatureTable, name: str, known: list[str], say: Say
) -> Dataset:
    """Add the vertices that only the features name, and warn of those and of any leak."""
    unknown = dict.fromkeys(features.vertices)
    listed = len(unknown)
    for vertex in known:
        unknown.pop(vertex, None)
    warn_of_unknown_vertices(name, list(unknown), listed, known, "--features-vertex-column", say)
    _warn_of_leaks(features, dataset, name, say)
    return replace(dataset, edges=dataset.edges.with_vertices(unknown))


def _warn_of_leaks(features: FeatureTable, dataset: Dataset, name: str, say: Say) -> None:
    """Compare each vertex's last row of features with its latest label."""
    features = features.without_gaps()
    latest = dict(dataset.labels)
    classes = {label: code for code, label in enumerate(dict.fromkeys(latest.values()))}
    last_rows = {vertex: row for row, vertex in enumerate(features.vertices) if vertex in latest}
    row_labels = np.full(len(features), -1)
    row_labels[list(last_rows.values())] = [classes[latest[vertex]] for vertex in last_rows]
    sparse = SparseFeatures(
        features.starts,
        features.columns,
        features.values,
        features.names,
        features.is_category,
        features.categories,
    )
    for leak in find_leaks(sparse, row_labels, list(classes)):
        say(f"warning: {name}: {leak}{ADVICE}")
