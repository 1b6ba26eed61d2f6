"""A caller's fixed splits: a path, a data frame, or the vertices of each part."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from stream_app.api.arguments import is_missing, listed, shown
from stream_app.api.feature_matrices import as_array, is_matrix
from stream_app.api.frame_columns import columns_of
from stream_app.api.given_vertices import vertex_column
from stream_app.api.value_texts import spelling
from stream_app.errors import InputError
from stream_app.inputs.files.columns_in_memory import Columns
from stream_app.inputs.splits import Split, read_splits


def splits_of(given: Any) -> list[Split]:
    """A frame is laid out as a file is. A mapping is one split, and a list of them is several."""
    if isinstance(given, str | os.PathLike):
        return read_splits(given)
    frame = columns_of(given, "splits")
    if frame is not None:
        splits = list(_from_frame(frame))
    else:
        mappings = [given] if isinstance(given, Mapping) else listed(given, "splits")
        splits = [Split.of(f"split {k}", _rows(parts)) for k, parts in enumerate(mappings)]
    if not splits:
        raise InputError("splits holds no split")
    return splits


def _from_frame(columns: Columns) -> Iterator[Split]:
    of_ids = vertex_column(columns, "a column called vertex")
    vertices = [spelling(vertex) for vertex in columns.values[of_ids].to_list()]
    for at, name in enumerate(columns.header or []):
        if at != of_ids and at >= columns.index_width:
            words = ["" if is_missing(word) else str(word) for word in columns.values[at].to_list()]
            yield Split.of(f"the splits' column {name}", zip(vertices, words, strict=True))


def _rows(parts: Any) -> Iterator[tuple[str, str]]:
    """Each vertex with its part. A mask of booleans chooses among vertices that count from 0."""
    if not isinstance(parts, Mapping):
        raise InputError(f"{shown(parts)} is no split; give {{'train': ..., 'test': ...}}")
    for part, members in parts.items():
        if is_matrix(members):
            array = as_array(members, f"the part {part}")
            if array.ndim != 1:
                raise InputError(
                    f"the part {part} has shape {array.shape}; give a mapping for each split"
                )
            members = array.tolist()
        vertices = listed(members, f"the part {part}")
        if all(isinstance(vertex, bool | np.bool_) for vertex in vertices):
            vertices = np.flatnonzero(vertices).tolist()
        for vertex in vertices:
            yield spelling(vertex), str(part)
