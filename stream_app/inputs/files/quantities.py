"""Read the numbers of a feature as people write them: with units, thousands marks and gaps."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.graph.arrays import Floats
from stream_app.inputs.files.arrow import among, matching, taken
from stream_app.inputs.files.rows import BadNumberError, numbers

_SPREADSHEET_ERRORS = (
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
    "#error!",
)
MISSING = [
    *("", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "\\n"),
    *("?", "-", "–", ".", "#spill!", "#calc!", *_SPREADSHEET_ERRORS),
]
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)"
_UNIT = r"%|‰|°[CF]?|[km]?g|[kcm]?m|m?s|min|h|days?|years?|[kKMGT]i?B|k?Wh?|km/h|mph|lbs?"
_GAP = r"[ \x{a0}\x{202f}]*"
_WITH_UNIT = (
    rf"^(?P<sign>[-+−(]?)(?P<before>{_CURRENCY}?){_GAP}"
    rf"(?P<number>[-−]?[0-9.,](?:[0-9.,' \x{{a0}}\x{{202f}}]*[0-9])?)"
    rf"{_GAP}(?P<after>(?:{_CURRENCY}|{_UNIT})?)\)?$"
)


def thousands_mark(columns: Iterable[pa.Array]) -> str | None:
    """The comma or the point, if numbers such as 1,200.50 show that it marks thousands."""
    shown = set()
    for cells in columns:
        for mark, other in (",.", ".,"):
            group = rf"[{mark}][0-9]{{3}}"
            pattern = rf"^[^0-9]{{0,4}}[1-9][0-9]{{0,2}}({group})+[{other}][0-9]+[^0-9]{{0,4}}$"
            twice = r"^[^0-9]{0,4}[1-9][0-9]{0,2}(,[0-9]{3}){2,}$"
            if matching(cells, f"{pattern}|{twice}" if mark == "," else pattern).any():
                shown.add(mark)
    return shown.pop() if len(shown) == 1 else None


def quantities(cells: pa.Array, commas: bool, thousands: str | None = None) -> Floats:
    """A column as numbers, with NaN for each usual mark of a missing value.

    `commas` says that the table has decimal commas, and `thousands` is its mark for thousands.
    Raises `BadNumberError` for the first cell that is neither.
    """
    present = np.flatnonzero(~among(pc.ascii_lower(cells), MISSING))
    given = taken(cells, present)
    values = np.full(len(cells), np.nan)
    try:
        try:
            values[present] = numbers(_without_mark(given, thousands), commas)
        except BadNumberError:
            bare, unit = _without_unit(given)
            if unit in ("$", "£", "¥", "₹") and not commas:
                thousands = thousands or ","
            values[present] = numbers(_without_mark(bare, thousands), commas)
    except BadNumberError as fault:
        raise BadNumberError(int(present[fault.at]), str(fault)) from None
    return values


def has_unit(cells: pa.Array) -> bool:
    """Whether a column holds numbers with the sign of one unit, as in $10 or 12%."""
    _, unit = _without_unit(taken(cells, ~among(pc.ascii_lower(cells), MISSING)))
    return bool(unit)


def vectors(cells: pa.Array) -> Floats | None:
    """A row of numbers for each cell, if all are vectors of one length, as in `[0.5, 1]`."""
    if not matching(cells, r"^[\[{(]").any():
        return None
    given = ~among(pc.ascii_lower(cells), MISSING)
    lists = taken(cells, given)
    if not len(lists) or not matching(lists, r"(?s)^(\[.*\]|\{.*\}|\(.*\))$").all():
        return None
    items = [re.split(r"[\s,;]+", text[1:-1].strip()) for text in lists.to_pylist()]
    try:
        numbers_given = np.array(items, np.float64)
    except ValueError:
        return None
    values = np.full((len(cells), numbers_given.shape[1]), np.nan)
    values[given] = numbers_given
    return values


def _without_mark(cells: pa.Array, thousands: str | None) -> pa.Array:
    if thousands is None:
        return cells
    pattern = rf"^([-+]?[1-9][0-9]{{0,2}})[{thousands}]([0-9]{{3}})$"
    return pc.replace_substring_regex(cells, pattern, r"\1\2")


def _without_unit(cells: pa.Array) -> tuple[pa.Array, str]:
    """The bare numbers and their unit. Cells with different units are left as they are."""
    parts = pc.extract_regex(cells, _WITH_UNIT)
    if parts.null_count:
        return cells, ""
    units = {
        unit for side in ("before", "after") for unit in parts.field(side).unique().to_pylist()
    }
    units.discard("")
    if len(units) > 1:
        return cells, ""
    signs = pc.replace_substring(parts.field("sign"), "(", "-")  # as accountants write a loss
    no_gap = pc.utf8_slice_codeunits(signs, 0, 0)
    return pc.binary_join_element_wise(signs, parts.field("number"), no_gap), "".join(units)
