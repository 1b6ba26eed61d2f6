"""A table in Parquet files. Its values are handed on as text, so that they follow the rules of any other table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import TEXT, from_texts, lengths, taken, to_numpy
from stream_app.formats.columns import Column
from stream_app.formats.layout import Layout
from stream_app.formats.rows import Rows
from stream_app.formats.source import SMALL, File, Files, each
from stream_app.formats.table import PART, Table

EXTENSIONS = (".parquet", ".pq", ".parq")
MAX_EXPANSION = 1000  # times its size, as text; Parquet stores a run of equal values in a few bytes
_BATCH = 1 << 19  # cells


class Parquet(Table):
    """A folder's name of the form `day=2024-03-01` is one more column for the files inside it."""

    unit = "row"

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        super().__init__(files, layout, keys, numeric)
        self._roots = [Path(path) for path in each(files)]
        with _opened(self.parts[0]) as file:
            self._types = {field.name: field.type for field in file.schema_arrow}
        names = [*self._types, *(name for name in self._folders(self.parts[0]) if name not in self._types)]
        self.header = self.first_row = sorted(names, key=lambda name: not name.startswith("__index_level_"))
        self.width = len(names)
        if not names:
            raise InputError(f"{self.name} holds no columns")

    def is_text(self, at: int) -> bool:
        return _is_text(self._types.get(self.first_row[at], TEXT))

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        names = {at: self.first_row[at] for at in (*needed, *optional)}
        for part, path in enumerate(self.parts):
            with _opened(path) as file:
                types = {field.name: field.type for field in file.schema_arrow}
            folders = self._folders(path)
            for name in set(names.values()) - {*types, *folders}:
                raise InputError(f"{path} has no column {brief(name)}, as the first part has")
            stored = [name for name in dict.fromkeys(names.values()) if name in types]
            room, first = max(SMALL, MAX_EXPANSION * Path(path).stat().st_size), PART * part + 1
            with _opened(path, [name for name in stored if _is_text(types[name])]) as file:
                for batch in file.iter_batches(_BATCH // len(names) + 1, columns=stored, use_threads=False):
                    if (room := room - sum(map(_size, batch.columns))) < 0:
                        raise InputError(f"{path}: expands past the limit of {MAX_EXPANSION:,} times its size")
                    same = np.zeros(batch.num_rows, np.int64)
                    cells = {
                        at: _texts(path, name, batch[name])
                        if name in types
                        else taken(from_texts([folders[name]]), same)
                        for at, name in names.items()
                    }
                    yield Rows(self.locate, first + np.arange(batch.num_rows), cells)
                    first += batch.num_rows

    def _form(self) -> tuple[str, list[str]]:
        return "Parquet", []

    def _folders(self, path: File) -> dict[str, str]:
        inside = next(Path(path).relative_to(root) for root in self._roots if Path(path).is_relative_to(root))
        pairs = (unquote(folder).split("=", 1) for folder in inside.parts[:-1] if "=" in folder)
        return {name: value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in pairs}


@contextmanager
def _opened(path: File, as_dictionaries: Sequence[str] = ()) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with Path(path).open("rb") as stream:
        try:
            file = ParquetFile(stream, read_dictionary=as_dictionaries, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > max(SMALL, MAX_EXPANSION * Path(path).stat().st_size):
                raise InputError(f"{path}: expands past the limit of {MAX_EXPANSION:,} times its size")
            yield file
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{path} cannot be read as Parquet ({brief(str(error), 150)}); is it cut short?"
            ) from error


def _is_text(kind: pa.DataType) -> bool:
    return str(kind).startswith(("string", "large_string", "binary", "large_binary", "dictionary"))


def _size(column: pa.Array) -> int:
    """About how many bytes a column takes as text, found before it is spelled out."""
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return 2 * len(column)
    return len(column) + int(lengths(column.dictionary)[to_numpy(column.indices.drop_null())].sum(dtype=np.int64))


def _texts(path: File, name: str, column: pa.Array) -> pa.Array:
    """A column as text. A null or a NaN is an empty cell, and a whole number has no point or exponent."""
    if pa.types.is_nested(column.type):
        raise InputError(
            f"{path}: column {brief(name)} holds {brief(str(column.type))}; give each value its own column"
        )
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # in UTC, whatever its zone
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
        if pc.all(pc.equal(column, pc.floor(column))).as_py() and (pc.max(pc.abs(column)).as_py() or 0) < 2**53:
            column = column.cast(pa.int64())
    texts = column.cast(TEXT)
    texts.validate(full=True)
    return pc.coalesce(texts, from_texts([""])[0])
