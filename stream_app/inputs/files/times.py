"""Read a column of times as seconds since 1970.

`events.times` says what one time means. Where a cell could be read in two ways, the rest of the
column decides.
"""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from stream_app.errors import brief
from stream_app.events.times import (
    LAST_SECOND,
    UNITS_PER_SECOND,
    date_in_figures,
    date_order,
    date_seconds,
    is_ambiguous,
)
from stream_app.graph.arrays import Floats
from stream_app.inputs.files.arrow import coded, lengths, to_numpy
from stream_app.inputs.files.cells import to_number
from stream_app.inputs.files.rows import Rows, decimal_commas

RECENT_SECONDS = (6.3e8, 4.1e9)  # from 1990 to 2100
EARLY_SECONDS = 1e8  # a smaller number is before 1974, and so probably counts something else


def read_times(rows: Rows, column: int, order: str | None = None) -> Floats:
    """Numbers, or dates in any common spelling.

    `order` is day-first or month-first, for dates such as 01/03/2024.
    """
    cells = rows.cells[column]
    with suppress(pa.ArrowInvalid):
        values = to_numpy(cells.cast(pa.float64()))
        if np.isfinite(values).all():
            return _from_numbers(values)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return to_numpy(cells.cast(kind).cast(pa.int64())) / 1e6
    codes, texts = coded(cells)
    commas = decimal_commas([cells])
    day_first = (order or _infer_date_order(rows, codes, texts)) == "day-first"
    values = np.array([_number_or_nan(text, commas) for text in texts])
    is_number = np.isfinite(values)
    values[is_number] = _from_numbers(values[is_number])
    for code in np.flatnonzero(~is_number).tolist():
        try:
            values[code] = date_seconds(texts[code], day_first)
        except (ValueError, OverflowError):
            message = (
                f"time '{brief(texts[code])}' is not a number or a date such as 2024-03-01T09:30 "
                "or 2024-03-01T09:30+01:00"
            )
            raise rows.error(int((codes == code).argmax()), message) from None
    is_early = is_number & (values > 0) & (values < EARLY_SECONDS)
    if is_early.any() and (values[~is_number] > RECENT_SECONDS[0]).any():
        code = int(is_early.argmax())
        message = (
            f"time {brief(texts[code])} stands among dates, but a number is seconds since 1970; "
            "if it is a spreadsheet's day number, save it as a date"
        )
        raise rows.error(int((codes == code).argmax()), message)
    return values[codes]


def read_given_times(rows: Rows, column: int, order: str | None = None) -> Floats:
    """As `read_times`, with NaN for an empty cell."""
    dated = lengths(rows.cells[column]) > 0
    times = np.full(len(rows), np.nan)
    times[dated] = read_times(rows.where(dated), column, order)
    return times


def time_order(times: Floats) -> np.ndarray:
    """The places of some rows in time order.

    As in a stream, one without a time happens at the latest time before it.

    >>> time_order(np.array([np.nan, 9, 3, np.nan, 5])).tolist()
    [0, 2, 4, 1, 3]
    """
    undated = np.isnan(times)
    clock = np.maximum.accumulate(np.where(undated, -np.inf, times))
    return np.where(undated, clock, times).argsort(kind="stable")


def _number_or_nan(text: str, commas: bool) -> float:
    try:
        return to_number(text, commas)
    except ValueError:
        return np.nan


def _from_numbers(values: Floats) -> Floats:
    """Dates if the numbers spell dates, as 20240301 does, and otherwise counts since 1970."""
    if len(values) and date_in_figures(repr(values.min().item())) is not None:
        distinct, codes = np.unique(values, return_inverse=True)
        dates = np.array([date_in_figures(repr(number)) for number in distinct.tolist()], float)
        is_date = ~np.isnan(dates)
        others = _in_seconds(distinct[~is_date])
        if _are_recent(others):
            dates[~is_date] = others
            return dates[codes]
    return _in_seconds(values)


def _in_seconds(values: Floats) -> Floats:
    """Convert from milli-, micro- or nanoseconds.

    Each number has the unit that its size shows, if that makes them all recent. Otherwise they
    count from some start, in the unit of the largest.
    """
    sizes = np.abs(values)
    if sizes.max(initial=0) < LAST_SECOND:
        return values
    limits = LAST_SECOND * np.array(UNITS_PER_SECOND[:-1])
    units = np.array(UNITS_PER_SECOND)[np.searchsorted(limits, sizes, "right")]
    each_by_size = values / units
    return each_by_size if _are_recent(each_by_size[values != 0]) else values / units.max()


def _are_recent(times: Floats) -> bool:
    return bool(((times > RECENT_SECONDS[0]) & (times < RECENT_SECONDS[1])).all())


def _infer_date_order(rows: Rows, codes: np.ndarray, texts: list[str]) -> str:
    """Which of day and month comes first, from a date that can be read in one way only."""
    order = next(filter(None, map(date_order, texts)), None)
    if order is not None:
        return order
    for code, text in enumerate(texts):
        if is_ambiguous(text):
            fix = "pass --date-order day-first or month-first"
            raise rows.error(
                int((codes == code).argmax()), f"date {brief(text)} reads two ways; {fix}"
            )
    return "day-first"
