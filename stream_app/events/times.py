"""What a time means, whether it is in an event, a record, a file or a data frame."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from stream_app.errors import EventError, brief

LAST_SECOND = 1e11  # in the year 5138; as milliseconds, in 1973
LONGEST_TIME = 100  # characters
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)

_FIGURES = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?(?:\.0*)?", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Oracle's 01-MAR-24, SAS's 01MAR2024: and a web server's 01/Mar/2024:
_NAMED_MONTH = re.compile(rf"(?i)(\d\d?)[-/]?({'|'.join(_MONTHS)})[-/]?(\d{{4}}|\d\d)(?:[: ](.*))?")
# Oracle's and Db2's 09.30.00, and SQL Server's 09:30:00:000
_ODD_CLOCK = re.compile(
    r"(?<=\d)(?: +|T|(?<=-\d\d-\d\d)-)(\d\d?)([.:])(\d\d)\2(\d\d)(?:[.:,](\d+))?"
)
NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d),?(.*)", re.ASCII)
_YEAR_FIRST = re.compile(r"^(\d{4}) ?[/.年] ?(\d{1,2}) ?[/.月] ?(\d{1,2})日?")
_REGION = re.compile(r" ?\[?([A-Z][a-z]+/[A-Za-z_/-]+|(?<=\[)UTC)\]?$")
_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$|(?<=[+-]\d{4}) [A-Z]{3,5}$")
_ZONE_HOURS = {
    "UTC": 0,
    "UT": 0,
    "GMT": 0,
    "Z": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def seconds(time: float | str) -> float:
    """One time as seconds since 1970, or an `EventError`.

    A date without a zone is in UTC. A number too large for seconds is milliseconds, or micro- or
    nanoseconds. A text or an integer whose figures spell a date is that date. A float never is, so
    a time that has been read keeps its meaning when it is read again.

    >>> seconds("2026-03-01T08:05:00Z"), seconds("1 March 2026 08:05"), seconds(1772352300000)
    (1772352300.0, 1772352300.0, 1772352300.0)
    >>> seconds("20260301") == seconds(20260301) == seconds("2026-03-01")
    True
    """
    if type(time) is float and -LAST_SECOND < time < LAST_SECOND:
        return time
    try:
        if isinstance(time, str):
            return _text_seconds(time.strip())
        date = None if isinstance(time, float) else date_in_figures(str(time))
        return number_seconds(float(time)) if date is None else date
    except (ValueError, OverflowError):
        raise not_a_time(time) from None


def _text_seconds(text: str) -> float:
    if text[4:5] == "-" and text[:4].isdigit():  # the year is first, as in ISO 8601
        return date_seconds(text, day_first=False)
    if re.fullmatch(NUMBER, text):
        date = date_in_figures(text)
        return number_seconds(float(text)) if date is None else date
    if is_ambiguous(text):
        raise ValueError(text)
    return date_seconds(text, date_order(text) == "day-first")


def not_a_time(time: float | str) -> EventError:
    return EventError(
        f"time {brief(str(time))} is neither seconds since 1970 nor ISO 8601, "
        "as in 2026-03-01T08:05:00Z, nor another date that reads in one way only"
    )


def number_seconds(number: float) -> float:
    """Seconds, from a number whose size shows its unit. Raises `ValueError` if it is too large."""
    for units in UNITS_PER_SECOND:
        if abs(number / units) < LAST_SECOND:
            return number / units
    raise ValueError(number)


def date_in_figures(text: str) -> float | None:
    """The time that a number such as 20240301 or 20240301093000 spells, if it spells one."""
    figures = _FIGURES.fullmatch(text)
    if figures is None:
        return None
    year, month, day, hour, minute, second = map(int, figures.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None


def date_order(text: str) -> str | None:
    """day-first or month-first, if a date such as 13/03/2024 shows which it is."""
    date = NUMERIC_DATE.fullmatch(text)
    if date and int(date[1]) > 12:
        return "day-first"
    return "month-first" if date and int(date[3]) > 12 else None


def is_ambiguous(text: str) -> bool:
    """Whether a date is another if its day and its month change places, as 01/03/2024 is."""
    date = NUMERIC_DATE.fullmatch(text)
    return date is not None and int(date[1]) != int(date[3]) and date_order(text) is None


def date_seconds(text: str, day_first: bool) -> float:
    """A date in any common spelling, as seconds. Raises `ValueError` if it is none."""
    if len(text) > LONGEST_TIME:
        raise ValueError(text)
    try:
        moment = _parse_iso(text) or _parse(text, day_first)
    except (ArithmeticError, KeyError, OSError) as error:
        raise ValueError(text) from error
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp()


def _parse_iso(text: str) -> datetime | None:
    if "m" in text.lower():  # Python would pass over a PM between a fraction and an offset
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _parse(text: str, day_first: bool) -> datetime:
    zone: tzinfo = UTC
    region = _REGION.search(text)
    if region:
        text = text[: region.start()]
        zone = ZoneInfo(region[1])
    text = _with_iso_date(text, day_first)
    text = _ODD_CLOCK.sub(lambda at: f" {at[1]:0>2}:{at[3]}:{at[4]}.{at[5] or 0}", text)
    text = _BESIDE_OFFSET.sub("", text).removesuffix(" UTC")
    moment = _parse_iso(text) or _parse_with_dateutil(text)
    return moment.replace(tzinfo=moment.tzinfo or zone)


def _with_iso_date(text: str, day_first: bool) -> str:
    """Respell the date at the start of a text as year-month-day."""
    date = NUMERIC_DATE.fullmatch(text)
    if date:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        return f"{_full_year(date[4])}-{month:0>2}-{day:0>2}{date[5]}"
    date = _NAMED_MONTH.fullmatch(text)
    if date:
        number = _MONTHS.index(date[2].lower()) + 1
        return f"{_full_year(date[3])}-{number:02}-{date[1]:0>2} {date[4] or ''}".strip()
    return _YEAR_FIRST.sub(lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", text)


def _full_year(year: str) -> str:
    if len(year) == 4:
        return year
    return ("19" if year > "68" else "20") + year  # as in POSIX


def _parse_with_dateutil(text: str) -> datetime:
    """Parse a date, but refuse to guess the year, swap day and month, or ignore a zone."""
    from dateutil.parser import parse

    def offset(name: str | None, seconds: int | None) -> int | None:
        return seconds if seconds is not None or name is None else 3600 * _ZONE_HOURS[name]

    # A text that lacks its year or month gives different results under different defaults.
    moment = parse(text, default=datetime(2001, 1, 1), tzinfos=offset)
    if moment != parse(text, default=datetime(2002, 2, 1), tzinfos=offset):
        raise ValueError(text)
    year_first = re.match(r"\d{4}-(\d+)-", text)
    if year_first and int(year_first[1]) != moment.month:
        raise ValueError(text)
    return moment
