"""A caller's paths, frames or lists as one dataset, read as the commands read their files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from stream_app.api import feature_matrices
from stream_app.api.arguments import shown
from stream_app.api.frame_columns import What, columns_of, columns_of_lists
from stream_app.api.given_edges import networkx_columns
from stream_app.api.table_keywords import TableOptions, errors_naming_keywords, warn
from stream_app.errors import InputError
from stream_app.events import Settings
from stream_app.graph.edges import Dataset
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.columns_in_memory import Source
from stream_app.inputs.graph_context import GraphContext

TableLike = Any  # a path, a data frame, a mapping by vertex, or rows

# The columns that plain rows stand for. Features cannot be given as rows.
_ROW_COLUMNS = {
    "edges": ("source", "target", "weight", "time"),
    "labels": ("vertex", "label", "time"),
    "features": (),
}


def dataset_of(
    edges: TableLike,
    labels: TableLike,
    features: TableLike,
    settings: Settings,
    *,
    timed: bool,
    options: TableOptions,
) -> Dataset:
    """Read the tables. Ids and labels become text, and the readers' warnings become Python's."""
    graph_options = options.edges
    if hasattr(edges, "adj"):  # a networkx graph says whether it is directed, and its table cannot
        is_directed = graph_options.is_directed(declared=edges.is_directed())
        graph_options = replace(graph_options, directed=is_directed)
        edges = networkx_columns(list(edges.edges(data=True)))
    else:
        edges = _source("edges", edges)
    matrix_rows = None
    if feature_matrices.is_matrix(features):
        matrix = feature_matrices.FeatureMatrix(features)
        matrix_rows = len(matrix)
        features = feature_matrices.as_long_table(matrix)
    files = DatasetFiles(
        edges=edges,
        labels=_source("labels", labels),
        features=_source("features", features),
        graph_options=graph_options,
        label_options=options.labels,
        feature_options=options.features,
    )
    messages: list[str] = []
    with errors_naming_keywords():
        dataset = files.read(
            GraphContext.of(settings),
            messages.append,
            timed=timed and edges is not None,
            needs_graph=False,
        )
    if matrix_rows is not None:
        feature_matrices.check_numbered(dataset.edges.ids, matrix_rows)
    for message in messages:
        warn(message)
    return dataset


def _source(what: What, table: TableLike) -> Source | None:
    if table is None or isinstance(table, str | os.PathLike):
        return table
    columns = columns_of(table, what)
    if columns is not None:
        return columns
    if isinstance(table, Mapping) and what == "features":
        return columns_of_lists(_features_as_lists(table), what)
    return columns_of_lists(_rows_as_lists(what, table), what)


def _features_as_lists(by_vertex: Mapping[Any, Mapping[Any, Any]]) -> dict[str, list[Any]]:
    columns = {"vertex": list(by_vertex)}
    for name in dict.fromkeys(name for values in by_vertex.values() for name in values):
        columns[str(name)] = [values.get(name) for values in by_vertex.values()]
    return columns


def _rows_as_lists(what: str, table: TableLike) -> dict[str, list[Any]]:
    rows: list[tuple[Any, ...]] = []
    if isinstance(table, Mapping):
        rows = list(table.items())
    elif isinstance(table, Iterable):
        rows = [tuple(row) for row in table]
    names = _ROW_COLUMNS[what]
    widths = {len(row) for row in rows}
    if len(widths) != 1 or not 2 <= min(widths) <= len(names):
        other_form = (
            f"rows of one length with {', '.join(names)}" if names else "a mapping by vertex"
        )
        raise InputError(
            f"{shown(table)} cannot be the {what}; give a path, a data frame, or {other_form}"
        )
    columns = [list(column) for column in zip(*rows, strict=True)]
    return dict(zip(names, columns, strict=False))
