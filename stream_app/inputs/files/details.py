"""Read what an edge's row says besides its ends and weight: time, relation, features and kinds.

These *details* decide whether the rows are interactions. A column that the user chose must be
usable. One that was only found by its name is left unused, with a warning, if it is not.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow.compute as pc

from stream_app.errors import EventError, InputError, brief
from stream_app.events.values import as_kind, as_name
from stream_app.graph.activity import MOST_EDGE_FEATURES, MOST_RELATIONS
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import Interactions
from stream_app.graph.kinds import MOST_KINDS
from stream_app.inputs.files.arrow import among, coded
from stream_app.inputs.files.columns import (
    AMOUNT,
    EDGE_FEATURE,
    RELATION,
    SOURCE_KIND,
    TARGET_KIND,
    TIME,
    Column,
)
from stream_app.inputs.files.listing import GraphOptions, RowKinds
from stream_app.inputs.files.quantities import MISSING, quantities, thousands_mark
from stream_app.inputs.files.rows import BadNumberError, Rows, decimal_commas
from stream_app.inputs.files.times import read_given_times, read_times

_GEPHI_TYPES = {"directed", "undirected", "mixed", "mutual", ""}

_Read = TypeVar("_Read")


def wanted_columns(options: GraphOptions) -> list[Column]:
    """Every detail that these options may have a use for."""
    columns = []
    if options.timed is not False or options.directed is not False or options.time_column:
        columns.append(TIME.choose(options.time_column))
    if options.directed is not False:
        columns.append(RELATION.choose(options.relation_column))
        columns += [EDGE_FEATURE.choose(name) for name in options.edge_features]
        columns.append(AMOUNT)
    if options.source_kind is None:
        columns.append(SOURCE_KIND)
    if options.target_kind is None:
        columns.append(TARGET_KIND)
    return columns


class Found(NamedTuple):
    """A detail's column, with its place and its name."""

    column: Column
    at: int
    name: str


@dataclass
class Details:
    """The details of some rows. `roles` gives the place of each column that was used."""

    times: Floats | None = None
    interactions: Interactions | None = None
    source_kinds: RowKinds | None = None
    target_kinds: RowKinds | None = None
    roles: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def is_required(column: Column, options: GraphOptions) -> bool:
    """Whether a fault in this column is an error, and not a reason to leave it unused."""
    return column.chosen is not None or (column.role == "time" and options.timed is not False)


def find_details(
    names: Sequence[str],
    find: Callable[[Column], int | None],
    options: GraphOptions,
    warnings: list[str],
    taken: Collection[int] = (),
) -> list[Found]:
    """Look for each wanted column among some names. A guess never takes a column that is `taken`.

    `find` raises `InputError` if a chosen column is absent, or if two could be meant.
    """
    found: list[Found] = []
    for column in wanted_columns(options):
        if not is_required(column, options) and len(column.matches(names)) > 1:
            warnings.append(f"several columns could be the {column.role}, so none is used")
            continue
        at = find(column)
        if at is None:
            continue
        is_taken = at in taken or any(other.at == at for other in found)
        if is_required(column, options) or not is_taken:
            name = names[at] if at < len(names) and names[at] else f"column {at + 1}"
            found.append(Found(column, at, name))
    return found


def read_details(
    rows: Rows, found: Sequence[Found], options: GraphOptions, declared: bool | None = None
) -> Details:
    """Read the columns that were found. `declared` is whether the file says it is directed."""
    details = Details()

    def read(each: Found, reader: Callable[[Rows, Found], _Read | None]) -> _Read | None:
        try:
            values = reader(rows, each)
        except InputError as error:
            if is_required(each.column, options):
                raise
            unused = f"{brief(each.name)} is not used as the {each.column.role}"
            details.warnings.append(f"{unused}: {error}")
            return None
        if values is not None:
            is_feature = each.column.role == EDGE_FEATURE.role
            role = f"feature {brief(_feature_name(each))}" if is_feature else each.column.role
            details.roles[role] = each.at
        return values

    def read_role(column: Column, reader: Callable[[Rows, Found], _Read | None]) -> _Read | None:
        each = next((each for each in found if each.column.role == column.role), None)
        return None if each is None else read(each, reader)

    details.source_kinds = read_role(SOURCE_KIND, _kinds)
    details.target_kinds = read_role(TARGET_KIND, _kinds)

    directed = options.is_directed(declared)
    times = None
    if options.timed is not False or directed is not False:
        times = read_role(TIME, lambda rows, each: _times(rows, each.at, options))
    if options.timed is not False:
        details.times = times
    if directed is False:
        return details

    relations = read_role(RELATION, _relations)
    if not directed and times is None and relations is None:
        return details
    features = {}
    for each in found:
        values = read(each, _feature) if each.column.role == EDGE_FEATURE.role else None
        if values is not None:
            features[_feature_name(each)] = values
    if len(features) > MOST_EDGE_FEATURES:
        raise InputError(
            f"{brief(', '.join(features), 200)} are {len(features)} edge features; "
            f"the limit is {MOST_EDGE_FEATURES}"
        )
    relation_of, names = relations or (np.zeros(len(rows), np.int32), [""])
    table = np.column_stack([np.empty((len(rows), 0)), *features.values()])
    details.interactions = Interactions(names, relation_of, list(features), table, times)
    return details


def _feature_name(found: Found) -> str:
    return "amount" if AMOUNT.matches([found.name]) else as_name(found.name, "edge feature")


def _times(rows: Rows, at: int, options: GraphOptions) -> Floats | None:
    """Unless the rows are to come in time order, one may lack a time."""
    if options.timed is not False:
        return read_times(rows, at, options.date_order)
    times = read_given_times(rows, at, options.date_order)
    return None if np.isnan(times).all() else times


def _relations(rows: Rows, found: Found) -> tuple[Ints, list[str]] | None:
    codes, names = coded(rows.cells[found.at])
    if len(names) > MOST_RELATIONS:
        raise rows.error(
            int((codes == MOST_RELATIONS).argmax()),
            f"{brief(found.name)} has {len(names):,} different values, and a graph may have "
            f"{MOST_RELATIONS} relations; merge the rarer ones, or pass --relation-column none",
        )
    if found.column.chosen is None and {name.casefold() for name in names} <= _GEPHI_TYPES:
        return None
    _check_names(rows, codes, names, lambda name: as_name(name, "relation"))
    return codes, names


def _kinds(rows: Rows, found: Found) -> RowKinds | None:
    codes, names = coded(rows.cells[found.at])
    if len(names) > MOST_KINDS:
        raise rows.error(
            int((codes == MOST_KINDS).argmax()),
            f"there are {len(names):,} different kinds, and a graph may have {MOST_KINDS}",
        )
    _check_names(rows, codes, names, as_kind)
    return RowKinds(names, codes) if any(names) else None


def _check_names(rows: Rows, codes: Ints, names: list[str], check: Callable[[str], str]) -> None:
    for code, name in enumerate(names):
        try:
            if name:
                check(name)
        except EventError as error:
            raise rows.error(int((codes == code).argmax()), str(error)) from None


def _feature(rows: Rows, found: Found) -> Floats:
    """Numbers, with NaN for no value. True and false are 1 and 0."""
    words = pc.utf8_lower(rows.cells[found.at])
    values = np.full(len(rows), np.nan)
    values[among(words, ["true"])] = 1
    values[among(words, ["false"])] = 0
    is_number = ~among(words, [*MISSING, "", "true", "false"])
    given = Rows(rows.locate, rows.lines, {0: rows.cells[found.at]}).where(is_number)
    try:
        cells = given.cells[0]
        parsed = quantities(cells, decimal_commas([cells]), thousands_mark([cells]))
        if np.isinf(parsed).any():
            raise BadNumberError(int(np.isinf(parsed).argmax()), "is not finite")
    except BadNumberError as fault:
        cell = brief(given.cell(fault.at, 0))
        raise given.error(
            fault.at, f"{brief(found.name)} '{cell}' {fault}; give a number or leave it empty"
        ) from None
    values[is_number] = parsed
    return values
