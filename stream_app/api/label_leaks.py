"""Find the features that are really a predictor's labels, whichever it is given first.

Only tables are searched. Plain mappings and pairs are put together by hand, as events are, and are
taken as they come. `headers` names the columns that the labels came in.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping

from stream_app.api.event_fields import feature_values
from stream_app.api.given_features import GivenFeatures
from stream_app.api.given_labels import TimedLabel
from stream_app.api.table_keywords import warn
from stream_app.api.value_texts import ValueTexts
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.files.label_columns import label_columns, left_out


def in_table(
    features: GivenFeatures, labels: Iterable[TimedLabel], headers: Collection[str]
) -> list[str]:
    """The names of the features of a frame or a mapping that are these labels. Warns of each."""
    if not headers and not features.is_table:
        return []
    rows = ((vertex, feature_values(values)) for vertex, values, _ in features)
    return _find_and_warn(rows, labels, headers)


def in_graph(
    graph: LabelledGraph, vertices: ValueTexts, labels: list[TimedLabel], headers: Collection[str]
) -> list[str]:
    """The names of the features in a graph that are these labels. Warns of each."""
    store = graph.features
    if store is None or not headers:
        return []
    slots = {vertex: graph.index.get(vertices.text(vertex)) for vertex, _ in _valid_pairs(labels)}
    rows = ((vertex, store.values(slot)) for vertex, slot in slots.items() if slot is not None)
    return _find_and_warn(rows, labels, headers)


def known_labels(
    graph: LabelledGraph, vertices: ValueTexts, labels: ValueTexts, features: GivenFeatures
) -> Iterator[TimedLabel]:
    """The labels that a graph has for the vertices in a table of features."""
    if not graph.labelled_count:
        return
    for vertex in features.vertices:
        label = graph.label_of(vertices.text(vertex))
        if label is not None:
            yield vertex, labels.values[label], None


def vertices_with_feature(graph: LabelledGraph, name: str) -> list[str]:
    store = graph.feature_store()
    return [text for text, slot in graph.index.items() if name in store.values(slot)]


def _find_and_warn(
    rows: Iterable[tuple[Hashable, Mapping[str, object]]],
    labels: Iterable[TimedLabel],
    headers: Collection[str],
) -> list[str]:
    valid_rows = ((vertex, values) for vertex, values in rows if isinstance(vertex, Hashable))
    names = label_columns(valid_rows, _valid_pairs(labels), headers)
    for name in names:
        warn(f"warning: {left_out(name)}")
    return names


def _valid_pairs(labels: Iterable[TimedLabel]) -> Iterator[tuple[Hashable, Hashable]]:
    """Skips the unhashable ones, which are refused with the reason when they are learned."""
    for vertex, label, _ in labels:
        if isinstance(vertex, Hashable) and isinstance(label, Hashable):
            yield vertex, label
