"""A data frame of any library, or some lists, as `Columns` for the readers of tables.

Nothing here gives a column its role. A pandas index becomes the first columns.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.api.arguments import is_missing
from stream_app.api.frames import library_of
from stream_app.api.value_texts import spelling
from stream_app.errors import InputError
from stream_app.inputs.files.arrow import TEXT, from_texts
from stream_app.inputs.files.columns import FEATURE, LABELLED_AT
from stream_app.inputs.files.columns_in_memory import Columns
from stream_app.inputs.files.vertex_columns import is_named_like_ids

What = Literal["edges", "labels", "features", "points", "splits", "vertices"]

_SERIES_HEADERS = {"edges": "weight", "features": "feature"}  # any other series holds labels


class _ListedValues:
    """Python objects of any types."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    @property
    def is_text(self) -> bool:
        return all(isinstance(value, str) or _cell(value) == "" for value in self._values)

    def cells(self, rows: int | None = None) -> pa.Array:
        return from_texts([_cell(value) for value in self._values[:rows]])

    def to_list(self) -> list[Any]:
        return list(self._values)


class _TypedValues:
    """A series or an Arrow array, which is converted at once if its type is a plain one."""

    def __init__(self, series: Any) -> None:
        self._series = series

    def __len__(self) -> int:
        return len(self._series)

    @property
    def is_text(self) -> bool:
        kind = str(getattr(self._series, "dtype", None) or self._series.type).lower()
        if kind == "object":
            return _ListedValues(self.to_list()).is_text
        return kind.startswith(("str", "large_string", "categor", "enum", "dictionary"))

    def cells(self, rows: int | None = None) -> pa.Array:
        series = self._series
        head = series.iloc[:rows] if hasattr(series, "iloc") else series[:rows]
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            return _plain_cells(head)
        return _ListedValues(_as_list(head)).cells()

    def to_list(self) -> list[Any]:
        return _as_list(self._series)


def columns_of(value: Any, what: What) -> Columns | None:
    """The columns of a frame or a series; None if the value is neither."""
    library = library_of(value)
    if hasattr(value, "collect") and library == "polars":
        value = value.collect()
    header: list[str] | None
    index_width = 0
    if library == "pandas" and hasattr(value, "iloc"):
        header, series, index_width = _from_pandas(value, what)
    elif library == "polars" and hasattr(value, "get_columns"):
        header = value.columns
        series = value.get_columns()
    elif library == "pyarrow" and hasattr(value, "column_names"):
        header = value.column_names
        series = value.columns
    else:
        return None
    if not series:
        raise InputError(f"the frame of the {what} has no columns")
    return Columns(f"the {what}", header, [_TypedValues(each) for each in series], index_width)


def columns_of_lists(lists: Mapping[str, Sequence[Any]], what: What) -> Columns:
    return Columns(f"the {what}", list(lists), [_ListedValues(each) for each in lists.values()])


def _from_pandas(value: Any, what: What) -> tuple[list[str] | None, list[Any], int]:
    """The header, the columns, and how many of them are from the index."""
    frame = value
    if value.ndim == 1:
        is_named = isinstance(value.name, str) and what != "labels"
        frame = value.to_frame(value.name if is_named else _SERIES_HEADERS.get(what, "label"))
    header = [_name(column) for column in frame.columns]
    series = [frame.iloc[:, at] for at in range(len(header))]
    index = frame.index
    counts_rows = index.names == [None] and index.dtype.kind in "iu"
    if counts_rows and header == [str(at) for at in range(len(header))]:
        is_pairs = what == "labels" and len(header) == 2 and type(index).__name__ == "RangeIndex"
        if what == "edges" or is_pairs:
            return None, series, 0

    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    if what != "edges" and len(levels) > 1 and not any(map(_has_a_role, levels)):
        levels = [index.to_flat_index()]  # each vertex is a tuple
    levels = [level for level in levels if level.name is None or _name(level.name) not in header]
    names = [_level_name(level, at, len(levels), header) for at, level in enumerate(levels)]
    return names + header, [level.to_series() for level in levels] + series, len(levels)


def _name(column: Any) -> str:
    """A name of several levels, as `groupby().agg()` makes, is one name."""
    parts = column if isinstance(column, tuple) else (column,)
    return "_".join(str(part) for part in parts if part != "")


def _has_a_role(level: Any) -> bool:
    name = str(level.name)
    is_named = is_named_like_ids(name) or LABELLED_AT.matches([name]) or FEATURE.matches([name])
    return bool(is_named) or level.dtype.kind == "M"


def _level_name(level: Any, at: int, levels: int, header: list[str]) -> str:
    if level.name is not None:
        return _name(level.name)
    if level.dtype.kind == "M" and not LABELLED_AT.matches(header):
        return "time"
    return f"level_{at}" if levels > 1 else ""


def _as_list(series: Any) -> list[Any]:
    return list(series.to_pylist() if library_of(series) == "pyarrow" else series.to_list())


def _plain_cells(series: Any) -> pa.Array:
    """Numbers, booleans, texts or times as cells. Raises `TypeError` for any other type."""
    if str(getattr(series, "dtype", "")).lower() == "object":
        raise TypeError("objects may be of several types")
    array = series.to_arrow() if library_of(series) == "polars" else series
    if library_of(array) == "pandas":
        array = pa.array(array, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    kind = array.type
    if pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp("us"), safe=False)  # in UTC, whatever its zone
    elif pa.types.is_floating(kind):
        array = array.cast(pa.float64())
        array = pc.if_else(pc.is_nan(array), None, array)
        if pc.all(pc.equal(array, pc.floor(array))).as_py():
            array = array.cast(pa.int64())
    elif not str(kind).startswith(("int", "uint", "bool", "string", "large_string", "date")):
        raise TypeError(kind)
    return array.cast(TEXT).fill_null("")


def _cell(value: Any) -> str:
    """The text that a file would hold for a value. A duration is seconds."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, np.ndarray | list):
        return str(value.tolist() if isinstance(value, np.ndarray) else value)
    if is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if library_of(value) == "pandas" and hasattr(value, "closed"):  # an interval
        return f"{value.left} to {value.right}"
    return value.isoformat() if isinstance(value, date) else _cell(spelling(value))
