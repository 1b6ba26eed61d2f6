"""Data frames of any library, as rows of Python values. Columns go by the names that they would in a file."""

import sys
from collections.abc import Hashable, Iterator, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.api.names import is_missing, listed, shown
from stream_app.errors import InputError
from stream_app.formats.columns import (
    FEATURE,
    KNOWN_AT,
    LABEL,
    LABELLED_AT,
    SOURCE,
    TARGET,
    TIME,
    VALUE,
    VERTEX,
    WEIGHT,
    Column,
)

if TYPE_CHECKING:
    from narwhals import DataFrame

    Frame = DataFrame[Any]

LIBRARIES = "pandas", "polars", "pyarrow"


def library_of(value: object) -> str | None:
    """The library whose frame or series this is."""
    home = type(value).__module__.partition(".")[0]
    return home if home in LIBRARIES else None


def frame_of(value: Any, keyed: bool = False) -> "Frame | None":
    """A frame with names that are text; None for anything else.

    If it is `keyed` by vertex and has no such column, a pandas index becomes one.
    """
    if library_of(value) is None:
        return None
    import narwhals as nw

    if library_of(value) == "pandas":
        if not hasattr(value, "index"):
            return None
        is_series = value.ndim == 1
        value = value.to_frame("label") if is_series else value.rename(columns=str)
        counts_rows = isinstance(value.index, sys.modules["pandas"].RangeIndex) and value.index.name is None
        if keyed and not VERTEX.matches(list(value.columns)):
            first_is_id = counts_rows and not is_series and list(value.columns) == ["0", "1"]
            value = value if first_is_id else value.assign(vertex=value.index.to_flat_index())
        value = value.reset_index(drop=True)
    frame = nw.from_native(value, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


def edge_rows(frame: "Frame") -> tuple[Iterator[tuple[Any, ...]], list[Any] | None]:
    """Rows of source, target and any weight; and the times, if there is such a column."""
    weight, time = _find(frame, WEIGHT), _find(frame, TIME)
    if frame.columns == ["0", "1", "2"]:
        weight = "2"
    columns = [*_keys(frame, [SOURCE, TARGET], weight, time), *([weight] if weight else [])]
    return zip(*(frame[name].to_list() for name in columns), strict=True), frame[time].to_list() if time else None


def label_rows(labels: Any) -> list[tuple[Hashable, Hashable, Any]]:
    """Vertex, label and time, from a frame, a series, a mapping or pairs. A missing label is left out."""
    if (frame := frame_of(labels, keyed=True)) is not None:
        time = _find(frame, LABELLED_AT)
        rows = list(zip(*(frame[name].to_list() for name in _keys(frame, [VERTEX, LABEL], time)), strict=True))
        times = frame[time].to_list() if time else [None] * len(rows)
    else:
        rows = list(labels.items()) if isinstance(labels, Mapping) else listed(labels, "labels")
        times = [None] * len(rows)
    for row in rows:
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2:
            raise InputError(f"{shown(row)} is not a pair of a vertex and its label")
    return [(vertex, label, at) for (vertex, label), at in zip(rows, times, strict=True) if not is_missing(label)]


def feature_rows(features: Any) -> Iterator[tuple[Hashable, Mapping[Any, Any], Any]]:
    """Vertex, features and time, from a wide or a long frame, or a mapping by vertex."""
    if (frame := frame_of(features, keyed=True)) is None:
        if not isinstance(features, Mapping):
            raise InputError(f"{shown(features)} is neither a data frame nor a mapping from vertices to their features")
        yield from ((vertex, values, None) for vertex, values in features.items())
        return
    time, vertex = _find(frame, KNOWN_AT), _find(frame, VERTEX) or frame.columns[0]
    name, value = _find(frame, FEATURE), _find(frame, VALUE)
    is_long = name and value and len(frame.columns) == 3 + bool(time)
    gathered: dict[tuple[Hashable, Any], dict[Any, Any]] = {}
    for row in frame.iter_rows(named=True):
        key = row.pop(vertex), row.pop(time) if time else None
        if is_long:
            gathered.setdefault(key, {})[row[name or ""]] = row[value or ""]
        else:
            yield key[0], row, key[1]
    yield from ((key[0], values, key[1]) for key, values in gathered.items())


def points(given: Any, vertices: Any) -> tuple[Any, Any]:
    """The coordinates and the vertices of a frame of points. `vertices` may name a column. An array passes through."""
    if (frame := frame_of(given, keyed=vertices is None)) is None:
        return given, vertices
    column = vertices if isinstance(vertices, str) else _find(frame, VERTEX) if vertices is None else None
    if column is not None:
        if column not in frame.columns:
            raise InputError(f"the points have no column {shown(column)}; theirs are {shown(frame.columns)}")
        vertices, frame = frame[column].to_list(), frame.drop(column)
    for name, kind in frame.schema.items():
        if not (kind.is_numeric() or str(kind) in ("Boolean", "Object")):
            way = f"pass vertices={shown(name)} if it holds the ids, or else drop it"
            raise InputError(f"column {shown(name)} of the points is not numeric; {way}")
    return frame.to_numpy(), vertices


def made(columns: dict[str, Any], library: str | None) -> Any:
    """A frame of that library, or else of the first that is installed."""
    import narwhals as nw

    if library not in (None, *LIBRARIES) or (library and not find_spec(library)):
        raise InputError(f"frame is {shown(library)}; name an installed library among {', '.join(LIBRARIES)}")
    library = library or next(name for name in LIBRARIES if find_spec(name))
    if library != "pandas":
        columns = {
            k: [x if x == x else None for x in v.tolist()] if isinstance(v, np.ndarray) else v
            for k, v in columns.items()
        }
    return nw.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]


def _find(frame: "Frame", column: Column) -> str | None:
    found = [frame.columns[place] for place in column.matches(frame.columns)]
    if len(found) > 1:
        raise InputError(f"columns {shown(found[0])} and {shown(found[1])} could each be the {column.role}; drop one")
    return found[0] if found else None


def _keys(frame: "Frame", columns: list[Column], *taken: str | None) -> list[str]:
    """The columns in some roles. Those without a usual name are the ones left over, if that leaves no choice."""
    found = [_find(frame, column) for column in columns]
    free = [name for name in frame.columns if name not in (*found, *taken)]
    if None in found and len(free) != found.count(None):
        roles = " and ".join(column.role for column in columns)
        raise InputError(f"cannot tell which of the columns {shown(frame.columns)} are the {roles}; name them so")
    return [name or free.pop(0) for name in found]
