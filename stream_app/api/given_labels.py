"""A caller's labels, read by the rules of a label file, with the caller's own values."""

from collections.abc import Collection, Hashable, Mapping
from itertools import compress
from math import isnan
from typing import Any, NamedTuple

from stream_app.api.arguments import is_missing, listed, shown
from stream_app.api.frame_columns import columns_of
from stream_app.api.table_keywords import errors_naming_keywords, warn
from stream_app.api.value_texts import spelling
from stream_app.errors import InputError
from stream_app.inputs.files.columns_in_memory import Columns
from stream_app.inputs.files.labels import (
    LabelOptions,
    read_label_rows,
    refuse_measurements,
    warn_of_classes,
)
from stream_app.inputs.files.times import time_order

TimedLabel = tuple[Hashable, Hashable, float | None]
"""A vertex, its label, and the label's time in seconds."""


class GivenLabels(NamedTuple):
    """Rows in the order of any times. `headers` names the columns of the labels and the times."""

    rows: list[TimedLabel]
    headers: list[str]


def read_labels(
    labels: Any, options: LabelOptions, ids: Collection[str], positive: Hashable | None
) -> GivenLabels:
    """Read a frame, a series, a mapping or pairs. A row whose label is missing is left out."""
    columns = columns_of(labels, "labels")
    with errors_naming_keywords():
        if columns is None:
            given = GivenLabels(_from_pairs(labels, options), [])
        else:
            given = _from_columns(columns, options, ids, positive)
    if getattr(labels, "ndim", None) == 1:  # a series
        name = getattr(labels, "name", None)
        given = given._replace(headers=[name] if isinstance(name, str) else given.headers)
    classes = list(dict.fromkeys(spelling(label) for _, label, _ in given.rows))
    warn_of_classes("the labels", classes, len(given.rows), "--label-column", warn, spare=False)
    return given


def _from_columns(
    columns: Columns, options: LabelOptions, ids: Collection[str], positive: Hashable | None
) -> GivenLabels:
    read = read_label_rows(columns, ids, options)
    vertices = list(compress(columns.values[read.vertex].to_list(), read.given))
    labels = [positive] * len(vertices)
    if read.label is not None:
        labels = list(compress(columns.values[read.label].to_list(), read.given))
    times = [None if isnan(time) else time for time in read.times.tolist()]
    rows = [(vertices[at], labels[at], times[at]) for at in time_order(read.times).tolist()]
    places = [at for at in (read.label, read.time) if at is not None]
    return GivenLabels(rows, [columns.header[at] if columns.header else str(at) for at in places])


def _from_pairs(labels: Any, options: LabelOptions) -> list[TimedLabel]:
    pairs = list(labels.items()) if isinstance(labels, Mapping) else listed(labels, "labels")
    for pair in pairs:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"{shown(pair)} is not a pair of a vertex and its label")
    rows: list[TimedLabel] = [
        (vertex, label, None)
        for vertex, label in pairs
        if not is_missing(label) and spelling(label) not in options.unlabelled
    ]
    classes = list(dict.fromkeys(spelling(label) for _, label, _ in rows))
    refuse_measurements("the labels", classes, len(rows), "--label-column")
    return rows
