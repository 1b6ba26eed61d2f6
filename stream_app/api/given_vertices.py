"""Find the vertices in a frame of points or a list, and warn of those that a graph lacks."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from stream_app.api.arguments import listed, shown
from stream_app.api.frame_columns import columns_of, columns_of_lists
from stream_app.api.table_keywords import errors_naming_keywords, warn
from stream_app.api.value_texts import ValueTexts
from stream_app.errors import InputError
from stream_app.inputs.files.columns import VERTEX
from stream_app.inputs.files.columns_in_memory import Columns
from stream_app.inputs.files.labels import warn_of_unknown_vertices
from stream_app.inputs.files.layout import Layout
from stream_app.inputs.files.table import open_table
from stream_app.inputs.files.vertex_columns import find_vertex

_EXAMPLES = 10


def vertex_column(columns: Columns, keyword: str, chosen: str | None = None) -> int:
    """The place of the vertices. `keyword` is the one by which the caller can choose it."""
    key = replace(VERTEX, chosen=chosen, own_flag=keyword)
    table = open_table(columns, Layout(), [key])
    with errors_naming_keywords():
        return find_vertex(table, table.sample(range(table.width)), key, ids=()) or 0


def coordinates_and_vertices(points: Any, vertices: Any) -> tuple[Any, Any]:
    """Split a frame of points, where `vertices` may name a column. An array passes through."""
    columns = columns_of(points, "points")
    if columns is None:
        return points, vertices
    if not columns.index_width:
        [numbers] = columns_of_lists({"": range(len(columns.values[0]))}, "points").values
        columns = Columns(
            columns.name, ["", *(columns.header or [])], [numbers, *columns.values], 1
        )
    of_ids = None
    if vertices is None or isinstance(vertices, str):
        of_ids = vertex_column(columns, "vertices", vertices)
        vertices = columns.values[of_ids].to_list()
    coordinates = [np.empty((len(columns.values[0]), 0))]
    for at, name in enumerate(columns.header or []):
        if at == of_ids or at < columns.index_width:
            continue
        try:
            coordinates.append(np.array(columns.values[at].to_list(), np.float64))
        except (TypeError, ValueError):
            raise InputError(
                f"column {shown(name)} of the points is not numeric; "
                f"pass vertices={shown(name)} if it holds the ids, or else drop it"
            ) from None
    return np.column_stack(coordinates), vertices


def warn_of_unknown(
    what: str, vertices: Iterable[Hashable], texts: ValueTexts, ids: Collection[str], is_new: bool
) -> None:
    """Point out labels or features whose vertices are not among a graph's `ids`.

    Unless the graph `is_new`, these may well add vertices, so only a total mismatch is pointed out.
    """
    given = {texts.text(vertex): vertex for vertex in listed(vertices, what)}
    unknown = [shown(vertex) for text, vertex in given.items() if text not in ids]
    if not ids or not (is_new or len(unknown) == len(given) > 1):
        return
    known = [shown(texts.value(text)) for text in islice(ids, _EXAMPLES)]
    flag = "--vertex-column" if what == "labels" else "--features-vertex-column"

    def say(message: str) -> None:
        warn(message.replace("compared as text", "compared as Python values"))

    warn_of_unknown_vertices(f"the {what}", unknown, len(given), known, flag, say)
