"""Find the column that says when a table's rows happened, by its name or by what it holds."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.events.times import (
    NUMBER,
    date_in_figures,
    date_order,
    date_seconds,
    number_seconds,
)
from stream_app.inputs.files.arrow import from_texts, lengths
from stream_app.inputs.files.columns import TIME_ZONE, Column, words_of
from stream_app.inputs.files.quantities import MISSING
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.table import Table

_CELLS_TO_JUDGE = 20
_EPOCH_SECONDS = (9.4e8, 2.2e9)  # from 2000 to 2040
_DAY_NUMBERS = (29_000, 55_000)  # from 1980 to 2050
_END_OF_DAY = 240_000  # as in 235959
_TIME_WORDS = {"time", "timestamp", "datetime", "date", "day", "ts", "dt", "at", "on", "epoch"}
_is_clock = re.compile(r"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|[+-]\d\d:?\d\d)?").fullmatch
_is_like_a_date = re.compile(
    r"(?i)\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d|\d{8}T\d"
    r"|\d\d?[-/] ?\d\d?[-/] ?\d\d|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    r"|.{0,16}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d"
).match


class TimeColumns(NamedTuple):
    """Where a table has its times. `rest` are the columns of the time of day and of its zone."""

    at: int
    rest: tuple[int, ...] = ()

    @property
    def places(self) -> tuple[int, ...]:
        return self.at, *self.rest

    def joined(self, rows: Rows) -> Rows:
        """The rows, with each whole time in the column `at`."""
        if not self.rest:
            return rows
        dates = rows.cells[self.at]
        midnight = r"[ T]00:00:00(\.0+)?$"
        days = pc.replace_substring_regex(dates, midnight, "")
        space = from_texts([" "])[0]
        whole = pc.binary_join_element_wise(days, *(rows.cells[at] for at in self.rest), space)
        times = pc.if_else(pc.equal(dates, from_texts([""])[0]), dates, whole)
        return replace(rows, cells=rows.cells | {self.at: pc.utf8_trim_whitespace(times)})


class TimeSearch(NamedTuple):
    """The times that were `found`, or else the `candidates` among which only a guess could choose.

    `dates` are all the columns that hold dates. `doubt` says why those found may be misread.
    """

    found: TimeColumns | None
    candidates: list[int]
    dates: list[int]
    doubt: str = ""

    @property
    def places(self) -> tuple[int, ...]:
        return () if self.found is None else self.found.places

    def refuse_to_guess(self, table: Table, column: Column) -> None:
        """Call this where the result depends on the rows' times."""
        if self.doubt:
            raise InputError(
                f"{table.name}: {self.doubt}; to read it so, name it with {column.flag}"
            )
        if self.candidates:
            names = " or ".join(map(table.column_name, self.candidates[:3]))
            raise InputError(
                f"{table.name}: column {names} may be the time of each row; "
                f"name the time with {column.flag}, or pass {column.flag} none"
            )


def find_time(
    table: Table,
    cells: Mapping[int, pa.Array],
    column: Column,
    named: int | None,
    taken: Collection[int | None] = (),
) -> TimeSearch:
    """Search some of the `cells` of each column. `named` is the column that has the time's name.

    Failing that, the time is the one column that holds dates and has a likely name.
    """
    header = table.header or [""] * table.width
    texts = {at: _first_texts(values) for at, values in cells.items() if at not in taken}
    counts = [at for at in texts if texts[at] and all(map(_is_epoch, texts[at]))]
    dates = [
        at
        for at in texts
        if _are_dates(texts[at]) or (at in counts and _TIME_WORDS & set(words_of(header[at])))
    ]
    clocks = [at for at in texts if texts[at] and all(map(_is_clock, texts[at]))]
    if column.is_declined:
        return TimeSearch(None, [], dates)
    if named in clocks and len(dates) == 1:
        clocks = [named]
        named = dates[0]
    if named is None:
        names = [header[at] or table.column_name(at) for at in dates]
        likely = replace(column, usual=column.likely).matches(names)
        if len(likely) != 1:
            unnamed = [at for at in counts if table.header and "id" not in words_of(header[at])]
            misspelled = [at for at in texts if _may_be_times(header[at], texts[at], column)]
            return TimeSearch(None, sorted({*dates, *unnamed, *misspelled}), dates)
        named = dates[likely[0]]
    clocks = [at for at in clocks if _TIME_WORDS & set(words_of(header[at])) or at == named + 1]
    if named in dates and len(clocks) == 1 and all(map(_is_whole_day, texts[named])):
        zones = TIME_ZONE.matches(header)[:1]
        return TimeSearch(TimeColumns(named, (*clocks, *zones)), [], dates)
    doubt = ""
    if column.chosen is None:
        doubt = _doubt(header[named], texts.get(named, []), [header[at] for at in dates])
    return TimeSearch(TimeColumns(named), [], dates, doubt)


def _may_be_times(name: str, texts: list[str], column: Column) -> bool:
    """Whether a column is mostly dates, or has a time's name above steps or day numbers."""
    if 2 * sum(map(_is_date, texts)) > len(texts):
        return True
    is_likely = replace(column, usual=column.likely).matches([name])
    return bool(texts and is_likely and _TIME_WORDS & set(words_of(name)))


def _doubt(name: str, texts: list[str], names_of_dates: list[str]) -> str:
    """Why a column of small numbers that has the time's name probably does not count seconds."""
    if not texts or not all(re.fullmatch(NUMBER, text) for text in texts):
        return ""
    numbers = [float(text) for text in texts]
    as_seconds = "but a number is seconds since 1970"
    if (
        "date" in words_of(name)
        and _DAY_NUMBERS[0] < min(numbers) <= max(numbers) < _DAY_NUMBERS[1]
    ):
        return f"column {brief(name)} looks like a spreadsheet's day numbers, {as_seconds}"
    if max(numbers) < _END_OF_DAY and "date" in map(str.lower, names_of_dates):
        return f"column {brief(name)} looks like the time of day on each date, {as_seconds}"
    return ""


def holds_dates(cells: pa.Array) -> bool:
    """Whether a column begins with dates, in any spelling."""
    return _are_dates(_first_texts(cells))


def _first_texts(cells: pa.Array) -> list[str]:
    given = np.flatnonzero(lengths(cells))[:_CELLS_TO_JUDGE].tolist()
    texts = (cells[row].as_py() for row in given)
    return [text for text in texts if text.lower() not in MISSING]


def _are_dates(texts: list[str]) -> bool:
    return bool(texts) and all(map(_is_date, texts))


def _is_date(text: str) -> bool:
    if date_in_figures(text) is not None:
        return True
    if not _is_like_a_date(text):
        return False
    try:
        date_seconds(text, date_order(text) == "day-first")
    except (ValueError, OverflowError):
        return False
    return True


def _is_epoch(text: str) -> bool:
    """Whether a number could be a recent time, counted since 1970."""
    if not re.fullmatch(NUMBER, text) or abs(float(text)) > 1e19:
        return False
    return _EPOCH_SECONDS[0] < number_seconds(float(text)) < _EPOCH_SECONDS[1]


def _is_whole_day(text: str) -> bool:
    if not _is_like_a_date(text):
        return len(text) == len("20240301")
    return date_seconds(text, date_order(text) == "day-first") % 86_400 == 0
