"""Give the columns of a table of edges their roles."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError
from stream_app.inputs.files.arrow import matching, to_numpy
from stream_app.inputs.files.columns import (
    AMOUNT,
    PERSON,
    SOURCE,
    TARGET,
    THING,
    TIME,
    WEIGHT,
    Column,
    words_of,
)
from stream_app.inputs.files.details import (
    Details,
    Found,
    find_details,
    is_required,
    read_details,
    wanted_columns,
)
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.table import Table
from stream_app.inputs.files.time_columns import TimeColumns, TimeSearch, find_time

_MOST_SAMPLED = 200  # columns


@dataclass(frozen=True)
class EdgeColumns:
    """The places of an edge's ends, its weight and its details."""

    source: int
    target: int
    weight: int | None
    found: list[Found]
    time: TimeColumns | None

    @property
    def of_details(self) -> list[int]:
        return [*(each.at for each in self.found), *(self.time.rest if self.time else ())]

    def details(self, rows: Rows, options: GraphOptions, declared: bool | None = None) -> Details:
        """Read the details from rows that have their columns."""
        rows = rows if self.time is None else self.time.joined(rows)
        details = read_details(rows, self.found, options, declared)
        if self.time is not None and "time" in details.roles:
            details.roles.update(zip(("time of day", "zone"), self.time.rest, strict=False))
        return details


def end_keys(options: GraphOptions) -> list[Column]:
    return [SOURCE.choose(options.source_column), TARGET.choose(options.target_column)]


def find_edge_columns(table: Table, options: GraphOptions, warnings: list[str]) -> EdgeColumns:
    """Without a header, the columns are the source, the target, and the weight or the time."""
    header = table.header or []
    weighted = options.weights != "ignored"
    weight = table.find(WEIGHT.choose(options.weight_column)) if weighted else None
    wanted = wanted_columns(options)
    required = [table.find(column) for column in wanted if is_required(column, options)]
    named_ends = [table.find(key) for key in end_keys(options)]
    cells = table.sample(range(min(table.width, _MOST_SAMPLED))) if table.width > 2 else {}
    time_column = TIME.choose(options.time_column)
    ends = named_ends if header else [at for at in (0, 1) if None in named_ends] + named_ends
    search = _find_time(table, cells, time_column, [*ends, weight])

    taken = [weight, *required, *WEIGHT.matches(header), *TIME.matches(header)]
    amounts = [at for at in AMOUNT.matches(header) if at in cells]
    taken += [at for at in amounts if matching(cells[at], r"[0-9][.,][0-9]").any()]  # not ids
    guessed = [at for column in wanted for at in column.matches(header)]
    source, target = _find_ends(table, named_ends, taken, [*guessed, *search.dates, *search.places])
    found = find_details(header, table.find, options, warnings, taken=(source, target))
    found = [each for each in found if each.at in required or not table.is_nested(each.at)]

    time = search.found
    in_use = (source, target, *(each.at for each in found if each.column.role != "time"))
    if time is not None and time.at not in in_use and any(each.role == "time" for each in wanted):
        others = [each for each in found if each.column.role != "time"]
        found = [Found(time_column, time.at, table.column_name(time.at)), *others]
    else:
        time = None
    if options.timed is not False and time is not None:
        search.refuse_to_guess(table, time_column)
    if options.timed is not False and not any(each.column.role == "time" for each in found):
        candidates = [at for at in search.candidates if at not in in_use]
        search._replace(candidates=candidates).refuse_to_guess(table, time_column)
        if options.timed:
            raise InputError(
                f"{table.name}: no column is called time, timestamp or date; pass --time-column"
            )
    third_is_free = table.width > 2 and 2 not in (source, target, *required, *search.places)
    if weighted and weight is None and table.header is None and third_is_free:
        weight = 2
    columns = EdgeColumns(source, target, weight, found, time)
    warnings += _check_shared_numbers(table, columns, options)
    return columns


def _find_time(
    table: Table, cells: dict[int, pa.Array], column: Column, taken: list[int | None]
) -> TimeSearch:
    named = column.matches(table.header or []) if column.chosen is None else [table.find(column)]
    if len(named) > 1:  # `find_details` says so
        return TimeSearch(None, [], [])
    return find_time(table, cells, column, named[0] if named else None, taken)


def _find_ends(
    table: Table, named: list[int | None], taken: list[int | None], guessed: list[int]
) -> list[int]:
    try:
        return table.find_keys(taken)  # an end may be called `type` or `amount`
    except InputError:
        pass
    try:
        return table.find_keys([*taken, *guessed])
    except InputError:
        header = table.header or []
        people = PERSON.matches(header)
        things = THING.matches(header)
        if people:  # pandas renames a second `Account` to `Account.1`
            things += [at for at, name in enumerate(header) if name == f"{header[people[0]]}.1"]
        is_one_name_twice = len(people) == 2 and header[people[0]] == header[people[1]]
        if named != [None, None] or not (is_one_name_twice or len(people) == len(things) == 1):
            raise
        return [*people, *things][:2]


def _check_shared_numbers(table: Table, columns: EdgeColumns, options: GraphOptions) -> list[str]:
    """Users and items that are each numbered from the start must not become the same vertices.

    Ends such as `user_id` and `friend_id` may well be of one kind, so they only get a warning.
    """
    has_kinds = any(each.column.role.endswith("kind") for each in columns.found)
    if has_kinds or options.source_kind or options.target_kind or options.source_column:
        return []
    names = [table.column_name(at) for at in (columns.source, columns.target)]
    are_unlike = len(THING.matches(names)) == 1 and bool(PERSON.matches(names))
    words = [words_of(name) for name in names]
    are_ids = all(each[-1:] == ["id"] for each in words) and words[0] != words[1]
    if not are_unlike and (not are_ids or SOURCE.matches(names)):
        return []
    cells = table.sample([columns.source, columns.target])
    if not cells:
        return []
    sources = cells[columns.source]
    number = "^[0-9]+$" if are_unlike else "^[01]$"
    shared = to_numpy(pc.is_in(sources, cells[columns.target])) & matching(sources, number)
    if not shared.any():
        return []
    doubt = (
        f"{sources[int(shared.argmax())]} is both a {names[0]} and a {names[1]}; "
        "if those are two vertices, give one side a prefix with --target-kind or "
        "--source-kind, and if they are one, pass --source-column"
    )
    if are_unlike:
        raise InputError(f"{table.name}: {doubt}")
    return [doubt]
