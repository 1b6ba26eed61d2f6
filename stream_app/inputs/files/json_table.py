"""A table in JSON: an object on each line, or a list of objects.

Its values are handed on as text, so that they follow the rules of any other table.
"""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.inputs.files.arrow import from_texts
from stream_app.inputs.files.columns import Column
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.node_link import json_values
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.source import SMALL, Files, name_of
from stream_app.inputs.files.table import PART, Table

EXTENSIONS = (".json", ".jsonl", ".ndjson")
MAX_EXPANSION = 100  # cells for each value given, since a record may leave out any field


class JsonTable(Table):
    """Each object is a row, and each name of a field a column."""

    unit = "record"

    def __init__(self, files: Files, layout: Layout, keys: Sequence[Column], numeric: bool) -> None:
        super().__init__(files, layout, keys, numeric)
        self._records = dict(self._numbered_records())
        records = self._records.values()
        self.first_row = list(dict.fromkeys(name for record in records for name in record))
        self.header = self.first_row
        self.width = len(self.header)
        if not self.width:
            raise InputError(f"{self.name} holds no rows")
        if self.width * len(records) > max(SMALL, MAX_EXPANSION * sum(map(len, records))):
            raise InputError(
                f"{self.name}: its JSON records share too few of their {self.width:,} fields to "
                "be a table; give each value a record, with the fields vertex, feature and value"
            )

    def is_nested(self, at: int) -> bool:
        name = self.first_row[at]
        return any(isinstance(record.get(name), dict | list) for record in self._records.values())

    def blocks(self, needed: Sequence[int], optional: Sequence[int] = ()) -> Iterator[Rows]:
        cells = {at: from_texts(list(self._cells(at))) for at in (*needed, *optional)}
        yield Rows(self.locate, np.array(list(self._records), np.int64), cells)

    def _form(self) -> tuple[str, list[str]]:
        return "JSON", []

    def _numbered_records(self) -> Iterator[tuple[int, dict[str, object]]]:
        for part, path in enumerate(self.parts):
            number = PART * part
            for value in json_values(path):
                for record in value if isinstance(value, list) else [value]:
                    number += 1
                    if not isinstance(record, dict):
                        raise InputError(
                            f"{self.locate(number)}: expected a JSON object for each row"
                        )
                    yield number, record
            if number == PART * part + 1 and len(self.parts) == 1 and self._is_map(record):
                raise InputError(
                    f"{name_of(path)} is one JSON object; write an object for each row, "
                    'as in {"vertex": "a", "label": "x"}'
                )

    def _is_map(self, record: dict[str, object]) -> bool:
        """Whether a file's only object goes from ids to values, as it names no key column."""
        return not any(key.matches(list(record)) for key in self._keys)

    def _cells(self, at: int) -> Iterator[str]:
        name = self.first_row[at]
        for number, record in self._records.items():
            value = record.get(name)
            if isinstance(value, dict | list):
                raise InputError(
                    f"{self.locate(number)}: field {brief(name)} holds a JSON list or object; "
                    "give each value its own field"
                )
            cell = _spelled(value)
            if not cell.isascii() and cell != cell.encode(errors="replace").decode():
                raise InputError(f"{self.locate(number)}: a JSON text holds half of a character")
            yield cell


def _spelled(value: object) -> str:
    """A null or a NaN is an empty cell, and a whole number has no point."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)
