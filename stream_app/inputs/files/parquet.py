"""A table in Parquet files.

Its values are handed on as text, so that they follow the rules of any other table.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.inputs.files.arrow import TEXT, from_texts, lengths, matching, taken, to_numpy
from stream_app.inputs.files.columns import FEATURE, Column
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import SMALL, File, Files, each
from stream_app.inputs.files.spelling import spelled
from stream_app.inputs.files.table import PART, Table

EXTENSIONS = (".parquet", ".pq", ".parq")
MAX_EXPANSION = 1000  # times its size, as text; Parquet stores a run of equal values in a few bytes
_BATCH = 1 << 19  # cells
_SAMPLE = 1000  # rows that show whether a column can hold ids
_DISTINCT_SHARE = 0.9  # of those rows, in a column of ids
_UNNAMED_INDEX = "__index_level_0__"
_names_ids = re.compile(r"[_ ](id|ID)$|[a-z](Id|ID)$").search
_names_time = re.compile(r"(?i)time|date|day|step|_at$|^ts$|as_?of").search


class Parquet(Table):
    """One Parquet file, or a folder of them.

    A folder's name of the form `day=2024-03-01` is one more column for the files inside it.
    So is a pandas `RangeIndex`, which the file holds only as its bounds.
    """

    unit = "row"

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        super().__init__(files, layout, keys, numeric)
        self._roots = [Path(path) for path in each(files)]
        with _opened(self.parts[0]) as file:
            self._types = {field.name: field.type for field in file.schema_arrow}
            self._ranges = _range_indexes(file)
            if _UNNAMED_INDEX in self._ranges and self._has_own_keys(file):
                del self._ranges[_UNNAMED_INDEX]
            indexes = [*_pandas_indexes(file), *self._ranges]
        names = list(dict.fromkeys([*self._types, *self._folders(self.parts[0]), *self._ranges]))
        # pandas stores its index last. It comes first here, as it would in CSV, unless it holds
        # times or the user has counted the columns as they are stored.
        first = [name for name in names if name.startswith("__index_level_")]
        if all(key.position is None for key in keys):
            first += [name for name in names if name in indexes and not self._holds_times(name)]
        self.first_row = list(dict.fromkeys([*first, *names]))
        self.header = self.first_row
        self.index_width = sum(name in self._ranges for name in self.first_row[:1])
        self.width = len(names)
        if not names:
            raise InputError(f"{self.name} holds no columns")

    def is_text(self, at: int) -> bool:
        name = self.first_row[at]
        return name not in self._ranges and _is_text(self._types.get(name, TEXT))

    def is_nested(self, at: int) -> bool:
        return bool(pa.types.is_nested(self._types.get(self.first_row[at], TEXT)))

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        names = {at: self.first_row[at] for at in (*needed, *optional)}
        for part, path in enumerate(self.parts):
            with _opened(path) as file:
                types = {field.name: field.type for field in file.schema_arrow}
                ranges = _range_indexes(file)
            folders = self._folders(path)
            for name in names.values():
                if name not in types and name not in folders and name not in ranges:
                    raise InputError(f"{path} has no column {brief(name)}, as the first part has")
            stored = [name for name in dict.fromkeys(names.values()) if name in types]
            text_columns = [name for name in stored if _is_text(types[name])]
            bytes_left = _max_expanded_size(path)
            first = PART * part + 1
            batch_rows = _BATCH // len(names) + 1
            with _opened(path, as_dictionaries=text_columns) as file:
                for batch in file.iter_batches(batch_rows, columns=stored, use_threads=False):
                    bytes_left -= sum(map(_size, batch.columns))
                    if bytes_left < 0:
                        raise _expands_too_far(path)
                    cells = {}
                    for at, name in names.items():
                        if name in types:
                            cells[at] = _texts(path, name, batch[name])
                        elif name in ranges:
                            start = first % PART - 1
                            numbers = ranges[name][start : start + batch.num_rows]
                            cells[at] = from_texts(list(map(str, numbers)))
                        else:
                            cells[at] = _repeated(folders[name], batch.num_rows)
                    yield Rows(self.locate, first + np.arange(batch.num_rows), cells)
                    first += batch.num_rows

    def _form(self) -> tuple[str, list[str]]:
        return "Parquet", []

    def _holds_times(self, name: str) -> bool:
        return bool(pa.types.is_temporal(self._types.get(name, TEXT)))

    def _has_own_keys(self, file: Any) -> bool:
        """Whether the stored columns can identify a row, so that a nameless range only counts."""
        names = [*self._types, *self._folders(self.parts[0])]
        if len(names) < len(self._keys) and not self._numeric:
            return False
        key = self._keys[0]
        if key.role != "vertex" or key.position is not None or key.matches(names):
            return True
        if any(map(_names_ids, names)):
            return True
        if self._ranges[_UNNAMED_INDEX] != range(file.metadata.num_rows):
            return False  # someone chose these numbers, so the graph's ids must decide
        return not self._numeric or self._begins_with_ids(file, names)

    def _begins_with_ids(self, file: Any, names: list[str]) -> bool:
        """Whether the first column, times aside, has texts or whole numbers that can be ids."""
        name = next((name for name in self._types if not self._holds_times(name)), None)
        if name is None or pa.types.is_nested(self._types[name]):
            return False
        if _is_text(self._types[name]):
            return True
        batch = next(file.iter_batches(_SAMPLE, columns=[name], use_threads=False), None)
        if batch is None:
            return True
        cells = _texts(self.parts[0], name, batch[name])
        if matching(cells, r"^(true|false|-?[0-9]*\.[0-9].*)$").any():
            return False
        may_repeat = any(self._holds_times(name) or _names_time(name) for name in names)
        may_repeat = may_repeat or bool(FEATURE.matches(names))  # as in a long table
        return may_repeat or len(pc.unique(cells)) > _DISTINCT_SHARE * len(cells)

    def _folders(self, path: File) -> dict[str, str]:
        """The columns that the folders above a file give it, each with its value."""
        inside = next(
            Path(path).relative_to(root) for root in self._roots if Path(path).is_relative_to(root)
        )
        pairs = (unquote(folder).split("=", 1) for folder in inside.parts[:-1] if "=" in folder)
        return {name: value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in pairs}


@contextmanager
def _opened(path: File, as_dictionaries: Sequence[str] = ()) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with Path(path).open("rb") as stream:
        try:
            file = ParquetFile(
                stream,
                read_dictionary=as_dictionaries,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow after the year 2262
            )
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > _max_expanded_size(path):
                raise _expands_too_far(path)
            yield file
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{path} cannot be read as Parquet ({brief(str(error), 150)}); is it cut short?"
            ) from error


def _pandas_indexes(file: Any) -> list[Any]:
    """The levels of a saved frame's index: a column's name, or the description of a range."""
    try:
        return list(file.schema_arrow.pandas_metadata["index_columns"])
    except (ValueError, TypeError, KeyError):  # pandas did not write the file
        return []


def _range_indexes(file: Any) -> dict[str, range]:
    """The index that is a range, by its name.

    A tool that filters or splits a file copies the description, which then no longer fits.
    """
    ranges = {}
    for index in _pandas_indexes(file):
        with suppress(ValueError, TypeError, KeyError, OverflowError):
            numbers = range(index["start"], index["stop"], index["step"])
            name = _UNNAMED_INDEX if index["name"] is None else str(index["name"])
            if len(numbers) == file.metadata.num_rows and name not in file.schema_arrow.names:
                ranges[name] = numbers
    return ranges


def _max_expanded_size(path: File) -> int:
    return max(SMALL, MAX_EXPANSION * Path(path).stat().st_size)


def _expands_too_far(path: File) -> InputError:
    return InputError(f"{path}: expands past the limit of {MAX_EXPANSION:,} times its size")


def _repeated(text: str, count: int) -> pa.Array:
    return taken(from_texts([text]), np.zeros(count, np.int64))


def _is_text(kind: pa.DataType) -> bool:
    texts = ("string", "large_string", "binary", "large_binary", "fixed_size_binary", "dictionary")
    return str(kind).startswith((*texts, "extension<arrow.uuid"))


def _size(column: pa.Array) -> int:
    """About how many bytes a column takes as text, found before it is spelled out."""
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return int(column.nbytes) if _is_text(column.type) else 2 * len(column)
    codes = to_numpy(column.indices.drop_null())
    return len(column) + int(lengths(column.dictionary)[codes].sum(dtype=np.int64))


def _texts(path: File, name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        raise InputError(
            f"{path}: column {brief(name)} holds {brief(str(column.type))}; "
            "give each value its own column"
        )
    try:
        return spelled(column)
    except pa.ArrowNotImplementedError:
        raise InputError(
            f"{path}: column {brief(name)} holds {brief(str(column.type))}, which is not read; "
            "store it as text or numbers"
        ) from None
