"""Read a graph, its labels and its features together."""

from dataclasses import replace

from stream_app.formats.features import FeatureOptions, Features, read_features
from stream_app.formats.graphs import read_graph
from stream_app.formats.labels import LabelOptions, labelled, warn_of_strangers
from stream_app.formats.leaks import leaks
from stream_app.formats.listing import GraphOptions
from stream_app.formats.source import File, Say, name_of
from stream_app.graph.edges import Dataset, EdgeList


def read_dataset(
    edges: File | None = None,
    labels: File | None = None,
    features: File | None = None,
    *,
    timed: bool = False,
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
    of_labels = LabelOptions(timed=timed or label_times, date_order=how.date_order)
    return completed(dataset, labels, features, say, of_labels, FeatureOptions(date_order=how.date_order))


def completed(
    graph: Dataset | None,
    labels: File | None,
    features: File | None,
    say: Say,
    of_labels: LabelOptions,
    of_features: FeatureOptions,
) -> Dataset:
    """Add a file of labels and a file of features to a graph. Features without a graph make one with no edges."""
    found = None if features is None else read_features(features, say, of_features)
    if graph is None and found is not None:
        graph = Dataset(EdgeList.of((), found.vertices))
    known = 0 if graph is None else len(graph.edges.ids)
    dataset = labelled(graph, labels, say, of_labels) if labels is not None else graph or Dataset(EdgeList.of(()))
    if features is None or found is None:
        return dataset
    return _with_features(dataset, found, name_of(features), dataset.edges.ids[:known], say)


def _with_features(dataset: Dataset, features: Features, name: str, known: list[str], say: Say) -> Dataset:
    listed = dict.fromkeys(features.vertices)
    strangers = listed.copy()
    for vertex in known:
        strangers.pop(vertex, None)
    warn_of_strangers(name, list(strangers), len(listed), known, "--features-vertex-column", say)
    for leak in leaks(features, dataset.labels):
        say(f"warning: {name}: {leak}; unless it is known before the label is, remove it, or the scores mean nothing")
    return replace(dataset, edges=dataset.edges.with_vertices(strangers), features=features)
