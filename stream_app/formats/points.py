"""Read feature vectors from a table or a .npy array."""

import io
from array import array
from dataclasses import replace
from math import isfinite, prod
from tokenize import TokenError

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.formats.columns import LABEL, VERTEX
from stream_app.formats.layout import Layout
from stream_app.formats.source import File, extension, open_bytes
from stream_app.formats.table import Table
from stream_app.points.cloud import Points

_LABEL = replace(LABEL, usual=("label", "labels|class|classlabel"))  # its other names may well be features


def read_points(path: File) -> Points:
    """Read one point a row. Every column but the vertex and the label is a coordinate; rows count from 0."""
    if extension(path) == ".npy":
        return _read_array(path)
    table = Table(path, Layout(), [VERTEX, _LABEL], numeric=True)
    vertex, label = table.find(VERTEX), table.find(_LABEL)
    unnamed = [0] if table.header and table.header[0] == "" else []  # the index that pandas and R write
    if vertex is None and unnamed:
        vertex = 0
    features = [at for at in range(table.width) if at not in (vertex, label, *unnamed)]
    lines: dict[str, int] = {}
    labels: list[str | None] = []
    values = array("d")
    for number, row in table.rows(vertex, label, *features):
        name = str(len(lines)) if vertex is None else table.text(number, row[vertex], "vertex")
        if lines.setdefault(name, number) != number:
            raise table.error(number, f"vertex {brief(name)} is also on line {lines[name]}; give each point its own id")
        if label is not None:
            labels.append(table.text(number, row[label], "label") if row[label] else None)
        values.extend([_coordinate(table, number, at, row[at]) for at in features])
    if not lines or not features:
        raise InputError(f"{table.name} has no {'numeric column' if lines else 'row below its header'}")
    if name.casefold().removeprefix("grand ").rstrip("s:") in ("total", "sum"):
        raise table.error(number, f"the last row, {name}, looks like a sum and not a point; remove or rename it")
    return Points(list(lines), np.asarray(values).reshape(len(lines), -1), None if label is None else labels)


def _coordinate(table: Table, number: int, at: int, cell: str) -> float:
    try:
        if isfinite(value := table.number(cell)):
            return value
        fault = "is not finite"
    except ValueError as error:
        fault = str(error)
    advice = ", or if the column is no feature, remove it or head it vertex or label" * (fault == "is not a number")
    raise InputError(
        f"{table.name} line {number}, column {table.column_name(at)}: {brief(cell) or 'the value'} {fault}; "
        f"fix or remove the row{advice}"
    )


def _read_array(path: File) -> Points:
    with open_bytes(path) as stream:
        data = io.BytesIO(stream.read())
    try:
        first_version = np.lib.format.read_magic(data) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(data)
        if dtype.kind not in "biuf" or len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(f"it has shape {shape} and type {dtype}")
        if prod(shape) * dtype.itemsize > len(data.getbuffer()):
            raise ValueError(f"it declares shape {shape} but is cut short")
        data.seek(0)
        values = np.load(data, allow_pickle=False).astype(np.float64, copy=False).reshape(shape[0], -1)
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        reason = brief(str(error), 150)
        raise InputError(f"{path}: not a .npy array of numbers with one point a row ({reason})") from error
    if len(bad := np.argwhere(~np.isfinite(values))):
        row, column = bad[0]
        place = f"row {row}, column {column} (counting from 0)"
        raise InputError(f"{path} {place}: {values[row, column]} is not finite; fix or remove the row")
    return Points(list(map(str, range(len(values)))), values)
