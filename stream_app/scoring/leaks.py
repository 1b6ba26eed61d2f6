"""Find features that give the labels away, and so would flatter every score."""

from collections.abc import Iterator
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from stream_app.errors import brief
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.feature_rows import COUNT, START
from stream_app.graph.labelled import LabelledGraph

ADVICE = "; unless it is known before the label is, remove it, or the scores mean nothing"

_SAMPLE_SIZE = 400  # how many labelled vertices of a live graph are examined
_FALSE_ALARM_RATE = 0.05  # how often features that are unrelated to the labels may raise a warning
_LIVE_FALSE_ALARM_RATE = 1e-6  # lower, because a live graph is examined again and again
_LIVE_MIN_COPIES = 20  # a live feature must equal this many labels to be called the label column


class SparseFeatures(NamedTuple):
    """Features in compressed rows. Row i has the entries from `starts[i]` to `starts[i + 1]`.

    Entry j belongs to the feature `names[columns[j]]`. If that feature `is_category`, then
    `values[j]` is an index into `categories`.
    """

    starts: Ints
    columns: Ints
    values: Floats
    names: list[str]
    is_category: list[bool]
    categories: list[str]


class LeakWatch:
    """Looks for leaks in a live graph, among its first labelled vertices that have features.

    The warnings depend on the graph alone. They are cached until that sample changes.
    """

    def __init__(self) -> None:
        self._cache_key: list[object] = []
        self._warnings: list[str] = []

    def warnings(self, graph: LabelledGraph) -> list[str]:
        store = graph.feature_store()
        has_features = store.rows[: len(graph.labels), COUNT] > 0
        vertices = np.flatnonzero((graph.labels >= 0) & has_features)[:_SAMPLE_SIZE]
        labels = graph.labels[vertices]

        # Gather the sample's entries from the store.
        counts = store.rows[vertices, COUNT]
        starts = np.concatenate([[0], counts.cumsum()])
        shifts = store.rows[vertices, START] - starts[:-1]
        entries = np.repeat(shifts, counts) + np.arange(starts[-1])
        columns = store.columns[entries]
        numbers = store.numbers[entries]

        cache_key: list[object] = [part.tobytes() for part in (counts, labels, columns, numbers)]
        cache_key.append(store.renamed)
        if cache_key != self._cache_key:
            features = _by_feature(graph, starts, columns, numbers)
            leaks = find_leaks(features, labels, graph.classes, live=True)
            self._warnings = [leak + ADVICE for leak in leaks]
            self._cache_key = cache_key
        return self._warnings


def _by_feature(
    graph: LabelledGraph, starts: Ints, store_columns: Ints, numbers: Floats
) -> SparseFeatures:
    """Give each feature one column. The graph's store has a column for each of its categories."""
    store = graph.feature_store()
    used_columns, key_of_entry = np.unique(store_columns, return_inverse=True)
    keys = [store.keys[column] or ("", None) for column in used_columns.tolist()]

    features: dict[tuple[str, bool], int] = {}  # the column of each (name, is_category)
    column_of_key = []
    for name, category in keys:
        feature = (name, category is not None)
        column_of_key.append(features.setdefault(feature, len(features)))
    names = [name for name, _ in features]
    is_category = [flag for _, flag in features]

    columns = np.array(column_of_key, int)[key_of_entry]
    values = np.where(np.array(is_category, bool)[columns], key_of_entry, numbers)
    categories = [category or "" for _, category in keys]
    return SparseFeatures(starts, columns, values, names, is_category, categories)


def find_leaks(
    features: SparseFeatures, labels: Ints, classes: list[str], live: bool = False
) -> Iterator[str]:
    """Name each feature that copies the labels, or predicts them better than chance could.

    `labels` gives each row's index into `classes`, or -1 for an unlabelled row.
    """
    class_sizes = np.bincount(labels[labels >= 0], minlength=len(classes))
    labelled_rows = class_sizes.sum()
    if np.count_nonzero(class_sizes) < 2:  # then only a feature's name can show a leak
        for name in features.names:
            if name.casefold() == "label":
                yield f"feature {brief(name)} looks like the label column"
        return

    # Group the entries of the labelled rows by feature.
    entry_labels = np.repeat(labels, np.diff(features.starts))
    entries = np.flatnonzero(entry_labels >= 0)
    entries = entries[features.columns[entries].argsort(kind="stable")]
    column_starts = np.searchsorted(features.columns[entries], np.arange(len(features.names) + 1))
    counts = np.diff(column_starts)

    # A feature is examined if half the rows have it, or exactly as many as some class has.
    examined = (counts > 0) & ((2 * counts >= labelled_rows) | np.isin(counts, class_sizes))
    # The features share the rate of false alarms equally (the Bonferroni correction).
    false_alarm_rate = _LIVE_FALSE_ALARM_RATE if live else _FALSE_ALARM_RATE
    log_threshold = log(false_alarm_rate / max(len(features.names), 1))
    min_copies = _LIVE_MIN_COPIES if live else 0

    for column in np.flatnonzero(examined).tolist():
        name = brief(features.names[column])
        own_entries = entries[column_starts[column] : column_starts[column + 1]]
        count = len(own_entries)
        values = features.values[own_entries]
        own_labels = entry_labels[own_entries]
        first_label = own_labels[0]
        if (own_labels == first_label).all():
            marks_class = count == class_sizes[first_label]
            if marks_class and _log_chance_of_runs([count, labelled_rows - count]) < log_threshold:
                yield (
                    f"feature {name} predicts a label perfectly: "
                    f"only class {brief(classes[first_label])} has it"
                )
        elif count >= min_copies and _copies_labels(features, column, values, own_labels, classes):
            yield f"feature {name} is the label column"
        elif _log_chance_of_fit(values, own_labels, features.is_category[column]) < log_threshold:
            yield f"feature {name} predicts the labels perfectly"


def _copies_labels(
    features: SparseFeatures, column: int, values: Floats, labels: Ints, classes: list[str]
) -> bool:
    """Whether each of a feature's values is written as its row's label is."""
    is_category = features.is_category[column]
    for value, label in zip(values, labels, strict=True):
        text = features.categories[int(value)] if is_category else f"{value:.15g}"
        if text != classes[label].removesuffix(".0"):
            return False
    return True


def _log_chance_of_fit(values: Floats, labels: Ints, is_category: bool) -> float:
    """The log of the chance that unrelated values would predict the labels as perfectly as these.

    It is 0 if these do not predict them perfectly.
    """
    order = values.argsort(kind="stable")
    values = values[order]
    labels = labels[order]
    value_repeats = values[1:] == values[:-1]
    label_changes = labels[1:] != labels[:-1]
    class_sizes = np.bincount(labels)
    if (value_repeats & label_changes).any():
        return 0

    # Few distinct values, each with one label: every repeat had to draw the same label again.
    if 2 * value_repeats.sum() >= len(values):
        repeated_labels = labels[1:][value_repeats]
        return float(np.log(class_sizes[repeated_labels] / len(labels)).sum())

    # Many distinct values. An id also has one label for each value, and is no leak.
    distinct_integers = not value_repeats.any() and (values == values.round()).all()
    if is_category or distinct_integers:
        return 0

    # A number leaks if thresholds on it separate the classes.
    present_sizes = class_sizes[class_sizes > 0].tolist()
    if label_changes.sum() < len(present_sizes):
        return _log_chance_of_runs(present_sizes)
    return 0


def _log_chance_of_runs(class_sizes: list[int]) -> float:
    """The log of the chance that a random order of the rows keeps each class in one run."""
    log_orders_of_classes = lgamma(len(class_sizes) + 1)
    log_orders_within_classes = sum(lgamma(size + 1) for size in class_sizes)
    log_all_orders = lgamma(sum(class_sizes) + 1)
    return log_orders_of_classes + log_orders_within_classes - log_all_orders
