"""Read feature vectors from a table or a .npy array."""

import io
import re
from dataclasses import replace
from math import prod
from tokenize import TokenError

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.formats.arrow import coded
from stream_app.formats.columns import LABEL, VERTEX
from stream_app.formats.layout import Layout
from stream_app.formats.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.formats.source import File, Files, Say, each, extension, name_of, open_bytes
from stream_app.formats.table import Table, open_table
from stream_app.graph.arrays import Floats
from stream_app.points.cloud import Points

_LABEL = replace(LABEL, usual=("label", "labels|class|classlabel"))  # its other names may well be features
_like_an_id = re.compile(
    r".*([\W_][Ii][Dd]|[a-z0-9]I[Dd])|(?i:id[\W_].*|(sample|row|case|record|obs)[\W_]?(id|no|num|number)|uu?id|guid)"
).fullmatch
_like_a_row_number = re.compile(r"(?i)index|idx|row|level_0|no\.?|#|X|V1").fullmatch


def read_points(files: Files, say: Say = lambda _: None) -> Points:
    """Read one point a row. Every column but the vertex and the label is a coordinate; rows count from 0."""
    if extension(each(files)[0]) == ".npy":
        arrays = [_read_array(path) for path in each(files)]
        if len({array.shape[1] for array in arrays}) > 1:
            raise InputError(f"{name_of(files)} have different numbers of columns")
        values = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        return Points(list(map(str, range(len(values)))), values)
    table = open_table(files, Layout(), [VERTEX, _LABEL], numeric=True)
    vertex, label = table.find(VERTEX), table.find(_LABEL)
    rows = table.read(*range(table.width))
    vertex, features = _coordinates(table, rows, vertex, label, say)
    say(f"{table.name}: {table.describe({'vertex': vertex, 'label': label})}")
    if not len(rows) or not features:
        raise InputError(f"{table.name} has no {'numeric column' if len(rows) else 'row below its header'}")
    ids = list(map(str, range(len(rows)))) if vertex is None else _ids(rows, vertex)
    if ids[-1].casefold().removeprefix("grand ").rstrip("s:") in ("total", "sum"):
        raise rows.error(-1, f"the last row, {ids[-1]}, looks like a sum and not a point; remove or rename it")
    labels = None if label is None else [text or None for text in rows.texts(label, "label", True).to_pylist()]
    commas = decimal_commas(rows.cells[at] for at in features)
    return Points(ids, np.column_stack([_coordinate(table, rows, at, commas) for at in features]), labels)


def _coordinates(
    table: Table, rows: Rows, vertex: int | None, label: int | None, say: Say
) -> tuple[int | None, list[int]]:
    """Where the ids are, and the coordinates. A data frame's index is none, nor is a column named like an id."""
    features = []
    for at, name in enumerate((table.header or [""] * table.width)[: table.width]):
        if at in (vertex, label):
            continue
        suspect = _like_an_id(name) or _like_a_row_number(name)
        codes, texts = coded(rows.cells[at]) if suspect or not at else (np.empty(0), [])
        counts = len(codes) > 2 and any(texts == list(map(str, range(n, n + len(codes)))) for n in (0, 1))
        if table.is_unnamed(at) and (name or not at):
            vertex = at if vertex is None else vertex
        elif _like_an_id(name) and vertex is None and len(texts) == len(codes):
            vertex = at
            say(f"{table.name}: taking column {brief(name)} as the points' ids; rename it if it is a coordinate")
        elif counts and suspect and name.lower() not in ("x", "v1"):
            say(f"{table.name}: column {brief(name)} numbers the rows, and is not taken as a coordinate")
        else:
            features.append(at)
            if (counts and table.width > 1) or _like_an_id(name) or LABEL.matches([name]):
                like = "row number" if counts else "label" if LABEL.matches([name]) else "kind of id"
                fix = "if it is no coordinate, remove it or head it vertex or label"
                say(f"warning: {table.name}: column {table.column_name(at)} looks like a {like}; {fix}")
    return vertex, features


def _ids(rows: Rows, vertex: int) -> list[str]:
    codes, ids = coded(rows.texts(vertex, "vertex"))
    for row in np.flatnonzero(codes != np.arange(len(codes)))[:1]:
        earlier = " ".join(rows.place(codes[row]).split()[-2:])
        raise rows.error(row, f"vertex {brief(ids[codes[row]])} is also on {earlier}; give each point its own id")
    return ids


def _coordinate(table: Table, rows: Rows, at: int, commas: bool) -> Floats:
    try:
        values = numbers(rows.cells[at], commas)
        if (finite := np.isfinite(values)).all():
            return values
        row, fault = int(finite.argmin()), "is not finite"
    except BadNumberError as error:
        row, fault = error.at, str(error)
    advice = ", or if the column is no feature, remove it or head it vertex or label" * (fault == "is not a number")
    raise InputError(
        f"{rows.place(row)}, column {table.column_name(at)}: {brief(rows.cell(row, at)) or 'the value'} {fault}; "
        f"fix or remove the row{advice}"
    )


def _read_array(path: File) -> Floats:
    with open_bytes(path, held=True) as stream:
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
    return values
