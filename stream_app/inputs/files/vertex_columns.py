"""Find the column that names each row's vertex, by its name and by the ids that it holds."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError
from stream_app.inputs.files.arrow import among, matching
from stream_app.inputs.files.columns import VERTEX, VERTEX_NOUNS, Column, words_of
from stream_app.inputs.files.table import Table

_ROW_KEY = replace(VERTEX, usual=("id",))  # as often the row's own key as the vertex


def find_vertex(
    table: Table,
    cells: Mapping[int, pa.Array],
    column: Column,
    ids: Collection[str],
    taken: Collection[int | None] = (),
) -> int | None:
    """The vertex's column, from some of the `cells` of each column and the `ids` of the graph.

    It is the column with a usual name, or else the first. But that may only number the rows, so
    another is preferred if it holds the graph's ids better. If both would do, this refuses.
    """
    named = table.find(column)
    if column.chosen is not None or (named is not None and not _is_row_key(table, named)):
        return named
    free = [at for at in range(table.width) if at not in taken]
    if named is None and not free:
        return None
    usual = free[0] if named is None else named
    if table.header is None or usual not in cells or not len(cells[usual]):
        return usual
    others = [at for at in free if at != usual and at in cells]
    is_index = table.is_unnamed(usual)
    rivals = [
        at
        for at in others
        if _could_be_ids(table.header[at], cells[at], is_index and at == others[0], bool(ids))
    ]
    if not rivals:
        return usual

    shares = {at: _share_among(cells[at], ids) for at in (usual, *rivals)}
    best = max(shares.values())
    # Of a graph with numbered vertices, any row number is an id. So a lower share is not ruled out.
    fitting = [at for at in rivals if shares[at] >= best / 2 and _fits(table.header[at], cells[at])]
    if best and shares[usual] < best / 2:
        contenders = fitting or [at for at in rivals if shares[at] == best]
    elif not _are_whole_numbers(cells[usual]) or not fitting:
        return usual
    elif is_index:
        differing = [at for at in fitting if not cells[at].equals(cells[usual])]
        is_plain = any(_is_plain_number(table.header[at], cells[at]) for at in differing)
        contenders = [usual, *differing] if is_plain else differing or [usual]
    else:
        is_key = named is not None or _counts_up(cells[usual])
        differing = [at for at in fitting if not cells[at].equals(cells[usual])]
        contenders = [usual, *(at for at in differing if is_key and _names_a_vertex(table, at))]
    if len(contenders) > 1:
        names = " and ".join(
            "the index" if table.is_unnamed(at) else table.column_name(at) for at in contenders[:3]
        )
        raise InputError(
            f"{table.name}: {names} could each be the vertex; choose with {column.flag}"
        )
    return contenders[0]


def refuse_measurements(
    table: Table, at: int, cells: pa.Array, column: Column, ids: Collection[str]
) -> None:
    """Refuse a column of fractions that was taken for the vertices only because it is first."""
    if table.find(column) is not None or not len(cells):
        return
    are_fractions = matching(cells, r"^[-+]?[0-9]*[.,][0-9]*[1-9][0-9]*$").mean() > 0.5
    if are_fractions and not _share_among(cells, ids):
        raise InputError(
            f"{table.name}: no column names the vertices, and {table.column_name(at)} holds "
            f"measurements; add a column of ids, or choose one with {column.flag}"
        )


def names_a_sum(vertex: str) -> bool:
    """Whether an id is how a spreadsheet names its last row, of totals."""
    return vertex.casefold().removeprefix("grand ").rstrip("s:") in ("total", "sum")


def _is_row_key(table: Table, at: int) -> bool:
    return bool(_ROW_KEY.matches([table.column_name(at)]))


def is_named_like_ids(name: str) -> bool:
    words = words_of(name)
    return bool(VERTEX.matches([name]) or VERTEX_NOUNS.matches([name])) or words[-1:] == ["id"]


def _names_a_vertex(table: Table, at: int) -> bool:
    return bool(VERTEX_NOUNS.matches([table.column_name(at)]))


def _could_be_ids(name: str, cells: pa.Array, follows_index: bool, has_graph: bool) -> bool:
    """Whether a column is worth comparing with the graph's ids. Small numbers often match them."""
    if is_named_like_ids(name):
        return True
    if matching(cells, r"^([-+]?[0-9.,]+([eE][-+]?[0-9]+)?|(?i:true|false))?$").all():
        return follows_index and has_graph and _are_whole_numbers(cells) and len(cells) > 2
    return has_graph or follows_index


def _fits(name: str, cells: pa.Array) -> bool:
    """Whether a column names vertices, or has a different value in most rows."""
    return bool(VERTEX_NOUNS.matches([name])) or len(pc.unique(cells)) > 0.9 * len(cells)


def _is_plain_number(name: str, cells: pa.Array) -> bool:
    return _are_whole_numbers(cells) and not is_named_like_ids(name)


def _are_whole_numbers(cells: pa.Array) -> bool:
    return bool(matching(cells, "^[0-9]+$").all())


def _counts_up(cells: pa.Array) -> bool:
    first = cells[:100].to_pylist()
    return any(first == [str(start + row) for row in range(len(first))] for start in (0, 1))


def _share_among(cells: pa.Array, ids: Collection[str]) -> float:
    """The share of a column's distinct values that are ids, or of the ids if those are fewer."""
    distinct = pc.unique(cells)
    return int(among(distinct, list(ids)).sum()) / max(1, min(len(distinct), len(ids)))
