"""Read a column of times as seconds since 1970. The whole column settles what one cell leaves open."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import brief
from stream_app.formats.arrow import coded, to_numpy
from stream_app.formats.cells import to_number
from stream_app.formats.rows import Rows, decimal_commas
from stream_app.graph.arrays import Floats

_LAST_SECOND = 1e11  # as in events: anything larger is in milli-, micro- or nanoseconds
_LONGEST = 100  # characters in a time
_IN_FIGURES = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d),?(.*)", re.ASCII)
_YEAR_FIRST = re.compile(r"^(\d{4}) ?[/.年] ?(\d{1,2}) ?[/.月] ?(\d{1,2})日?")
_REGION = re.compile(r" ?\[?([A-Z][a-z]+/[A-Za-z_/-]+|(?<=\[)UTC)\]?$")
_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$|(?<=[+-]\d{4}) [A-Z]{3,5}$")
_HOURS = {"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_HOURS |= {"MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}


def read_times(rows: Rows, column: int, order: str | None = None) -> Floats:
    """Numbers, or dates in any common spelling. `order` is day-first or month-first, for dates such as 01/03/2024."""
    cells = rows.cells[column]
    with suppress(pa.ArrowInvalid):
        if np.isfinite(values := to_numpy(cells.cast(pa.float64()))).all():
            return _from_numbers(values, cells)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return to_numpy(cells.cast(kind).cast(pa.int64())) / 1e6
    codes, texts = coded(cells)
    commas = decimal_commas([cells])
    order = order or _order(rows, codes, texts)
    values = np.empty(len(texts))
    for code, text in enumerate(texts):
        try:
            values[code] = _seconds(text, order == "day-first", commas)
        except (ValueError, OverflowError, KeyError, OSError):
            message = (
                f"time '{brief(text)}' is not a number or a date such as 2024-03-01T09:30 or 2024-03-01T09:30+01:00"
            )
            raise rows.error(int((codes == code).argmax()), message) from None
    return _scaled(values)[codes]


def _from_numbers(values: Floats, cells: pa.Array) -> Floats:
    """A column in which every number spells a date, as 20240301 does, holds dates."""
    for form, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if len(values) and values.min() > 1900_00_00 * scale and values.max() < 2100_00_00 * scale:
            moments = pc.strptime(cells, form, "s", error_is_null=True)
            if not moments.null_count and pc.strftime(moments, form).cast(cells.type).equals(cells):
                return to_numpy(moments.cast(pa.int64())).astype(np.float64)
    return _scaled(values)


def _scaled(values: Floats) -> Floats:
    largest = np.abs(values).max(initial=0)
    return values / next((scale for scale in (1, 1e3, 1e6) if largest / scale < _LAST_SECOND), 1e9)


def _order(rows: Rows, codes: np.ndarray, texts: list[str]) -> str:
    """Which of day and month comes first, from a date that can be read in one way only."""
    doubt = None
    for code, text in enumerate(texts):
        if (date := _IN_FIGURES.fullmatch(text)) and (first := int(date[1])) != (second := int(date[3])):
            if max(first, second) > 12:
                return "day-first" if first > 12 else "month-first"
            doubt = code if doubt is None else doubt
    if doubt is not None:
        message = f"date {brief(texts[doubt])} reads two ways; pass --date-order day-first or month-first"
        raise rows.error(int((codes == doubt).argmax()), message)
    return "day-first"


def _seconds(text: str, day_first: bool, commas: bool) -> float:
    with suppress(ValueError):
        if np.isfinite(number := to_number(text, commas)):
            return number
    if len(text) > _LONGEST:
        raise ValueError(text)
    zone: tzinfo = UTC
    if region := _REGION.search(text):
        text, zone = text[: region.start()], ZoneInfo(region[1])
    if date := _IN_FIGURES.fullmatch(text):
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        century = "" if len(date[4]) == 4 else "19" if date[4] > "68" else "20"
        text = f"{century}{date[4]}-{month:0>2}-{day:0>2}{date[5]}"
    text = _YEAR_FIRST.sub(lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", text)
    text = _BESIDE_OFFSET.sub("", text).removesuffix(" UTC")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _spelled_out(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _spelled_out(text: str) -> datetime:
    """What dateutil makes of it, unless it would have to guess the year, swap day and month, or ignore a zone."""
    from dateutil.parser import parse

    def offset(name: str | None, seconds: int | None) -> int | None:
        return seconds if seconds is not None or name is None else 3600 * _HOURS[name]

    moment, other = (parse(text, default=datetime(year, year % 4, 1), tzinfos=offset) for year in (2001, 2002))
    if moment != other or ((iso := re.match(r"\d{4}-(\d+)-", text)) and int(iso[1]) != moment.month):
        raise ValueError(text)
    return moment
