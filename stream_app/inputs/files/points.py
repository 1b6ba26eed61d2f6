"""Read feature vectors from a table or a .npy array."""

import io
import re
from dataclasses import replace
from math import prod
from tokenize import TokenError

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset
from stream_app.inputs.files.arrow import coded
from stream_app.inputs.files.columns import LABEL, VERTEX
from stream_app.inputs.files.label_columns import label_columns, left_out
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.inputs.files.source import File, Files, Say, each, extension, name_of, open_bytes
from stream_app.inputs.files.table import Table, open_table
from stream_app.inputs.files.vertex_columns import names_a_sum
from stream_app.points.cloud import Points

# A label column's other usual names, such as `group`, may well be coordinates here.
_LABEL = replace(LABEL, usual=("label", "labels|class|classlabel"))
_is_named_like_an_id = re.compile(
    r".*([\W_][Ii][Dd]|[a-z0-9]I[Dd])"
    r"|(?i:id[\W_].*|(sample|row|case|record|obs)[\W_]?(id|no|num|number)|uu?id|guid)"
).fullmatch
_is_named_like_a_row_number = re.compile(r"(?i)index|idx|row|level_0|no\.?|#|X|V1").fullmatch


def read_points(files: Files, say: Say = lambda _: None) -> Points:
    """Read one point a row. Every column but the vertex and the label is a coordinate.

    Without a vertex column, the ids are the row numbers, counted from 0.
    """
    if extension(each(files)[0]) == ".npy":
        return _read_arrays(files)
    table = open_table(files, Layout(), [VERTEX, _LABEL], numeric=True)
    vertex = table.find(VERTEX)
    label = table.find(_LABEL)
    rows = table.read(*range(table.width))
    vertex, coordinate_columns = _classify_columns(table, rows, vertex, label, say)
    say(f"{table.name}: {table.describe({'vertex': vertex, 'label': label})}")
    if not len(rows):
        raise InputError(f"{table.name} has no row below its header")
    if not coordinate_columns:
        raise InputError(f"{table.name} has no numeric column")

    ids = _row_numbers(len(rows)) if vertex is None else _ids(rows, vertex)
    if names_a_sum(ids[-1]):
        raise rows.error(
            -1, f"the last row, {ids[-1]}, looks like a sum and not a point; remove or rename it"
        )
    labels = None
    if label is not None:
        cells = rows.texts(label, "label", may_be_empty=True)
        labels = [text or None for text in cells.to_pylist()]
    commas = decimal_commas(rows.cells[column] for column in coordinate_columns)
    coordinates = [_coordinate(table, rows, column, commas) for column in coordinate_columns]
    names = [table.header[column] for column in coordinate_columns] if table.header else None
    return Points(ids, np.column_stack(coordinates), labels, names)


def without_label_columns(points: Points, dataset: Dataset, name: str, say: Say) -> Points:
    """The points, less any coordinate that is the dataset's label column or its time.

    A name alone is not enough: a coordinate called `y` stays unless it also holds the labels.
    """
    names = points.column_names or []
    suspects = [column for column, header in enumerate(names) if header in dataset.label_headers]
    if not suspects:
        return points
    rows = (
        (vertex, {names[column]: point.item(column) for column in suspects})
        for vertex, point in zip(points.ids, points.coordinates, strict=True)
    )
    found = label_columns(rows, dataset.labels, dataset.label_headers)
    for header in found:
        say(f"warning: {name}: {left_out(header)}")
    kept = [column for column, header in enumerate(names) if header not in found]
    kept_names = [names[column] for column in kept]
    return replace(points, coordinates=points.coordinates[:, kept], column_names=kept_names)


def _row_numbers(count: int, first: int = 0) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def _classify_columns(
    table: Table, rows: Rows, vertex: int | None, label: int | None, say: Say
) -> tuple[int | None, list[int]]:
    """The column of ids, if there is one, and the columns of coordinates.

    A data frame's index is not a coordinate, and nor is a column of ids or row numbers.
    """
    coordinate_columns = []
    names = table.header or [""] * table.width
    for column, name in enumerate(names[: table.width]):
        if column in (vertex, label):
            continue
        named_like_an_id = _is_named_like_an_id(name)
        suspect_name = named_like_an_id or _is_named_like_a_row_number(name)
        all_distinct = False
        numbers_the_rows = False
        if suspect_name or column == 0:
            _, distinct = coded(rows.cells[column])
            all_distinct = len(distinct) == len(rows)
            numberings = (_row_numbers(len(rows), first) for first in (0, 1))
            numbers_the_rows = len(rows) > 2 and distinct in numberings

        if table.is_unnamed(column) and (name or column == 0):
            if vertex is None:
                vertex = column
        elif named_like_an_id and vertex is None and all_distinct:
            vertex = column
            say(
                f"{table.name}: taking column {brief(name)} as the points' ids; "
                "rename it if it is a coordinate"
            )
        elif numbers_the_rows and suspect_name and name.lower() not in ("x", "v1"):
            say(
                f"{table.name}: column {brief(name)} numbers the rows, "
                "and is not taken as a coordinate"
            )
        else:
            coordinate_columns.append(column)
            if numbers_the_rows and table.width > 1:
                _warn_of_column(table, column, "row number", say)
            elif LABEL.matches([name]):
                _warn_of_column(table, column, "label", say)
            elif named_like_an_id:
                _warn_of_column(table, column, "kind of id", say)
    return vertex, coordinate_columns


def _warn_of_column(table: Table, column: int, looks_like: str, say: Say) -> None:
    say(
        f"warning: {table.name}: column {table.column_name(column)} looks like a {looks_like}; "
        "if it is no coordinate, remove it or head it vertex or label"
    )


def _ids(rows: Rows, column: int) -> list[str]:
    """A column of ids, which must all differ."""
    codes, ids = coded(rows.texts(column, "vertex"))
    repeats = np.flatnonzero(codes != np.arange(len(codes)))
    if len(repeats):
        row = repeats[0]
        first_row = codes[row]  # up to the first repeat, an id's code is its row
        earlier = " ".join(rows.place(first_row).split()[-2:])  # without the file's name
        raise rows.error(
            row, f"vertex {brief(ids[first_row])} is also on {earlier}; give each point its own id"
        )
    return ids


def _coordinate(table: Table, rows: Rows, column: int, commas: bool) -> Floats:
    """A column of finite numbers."""
    try:
        values = numbers(rows.cells[column], commas)
        finite = np.isfinite(values)
        if finite.all():
            return values
        row = int(finite.argmin())
        fault = "is not finite"
    except BadNumberError as error:
        row = error.at
        fault = str(error)
    advice = "fix or remove the row"
    if fault == "is not a number":
        advice += ", or if the column is no feature, remove it or head it vertex or label"
    value = brief(rows.cell(row, column)) or "the value"
    raise InputError(
        f"{rows.place(row)}, column {table.column_name(column)}: {value} {fault}; {advice}"
    )


def _read_arrays(files: Files) -> Points:
    arrays = [_read_array(path) for path in each(files)]
    if len({array.shape[1] for array in arrays}) > 1:
        raise InputError(f"{name_of(files)} have different numbers of columns")
    coordinates = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    return Points(_row_numbers(len(coordinates)), coordinates)


def _read_array(path: File) -> Floats:
    with open_bytes(path, held=True) as stream:
        data = io.BytesIO(stream.read())
    try:
        # The header is checked first, so that a false shape cannot ask for much memory.
        if np.lib.format.read_magic(data) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(data)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(data)
        if dtype.kind not in "biuf" or len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(f"it has shape {shape} and type {dtype}")
        if prod(shape) * dtype.itemsize > len(data.getbuffer()):
            raise ValueError(f"it declares shape {shape} but is cut short")
        data.seek(0)
        stored = np.load(data, allow_pickle=False)
        values = stored.astype(np.float64, copy=False).reshape(shape[0], -1)
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        reason = brief(str(error), 150)
        raise InputError(
            f"{path}: not a .npy array of numbers with one point a row ({reason})"
        ) from error
    not_finite = np.argwhere(~np.isfinite(values))
    if len(not_finite):
        row, column = not_finite[0]
        place = f"row {row}, column {column} (counting from 0)"
        raise InputError(
            f"{path} {place}: {values[row, column]} is not finite; fix or remove the row"
        )
    return values
