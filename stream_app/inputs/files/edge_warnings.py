"""Signs that an edge list does not mean what it was read as.

Each gives a warning that names the way out.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, brief
from stream_app.inputs.files.arrow import matching, taken, to_numpy
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.summary import examples

_LIKE_A_TIME = (
    r"^(1[0-9]{9}([0-9]{3})?|[89][0-9]{8})(\.[0-9]*)?$|^[0-9]{1,4}[-/][0-9]{1,2}[-/][0-9]{1,4}\b"
)
_NOBODY = (
    r"(?i)^(null|\(null\)|none|nan|nil|#?n/a|<na>|(?-i:NA)|\\n|[-?]"
    r"|unknown|undefined|missing|0x0{40})$"
)
_FLAGS = "--source-column and --target-column"


def about_columns(
    name: str, rows: Rows, weight: int | None, time: int | None, weight_is_guessed: bool
) -> Iterator[str]:
    """Warn if the columns of a table without a header do not look like source, target, weight."""
    if len(rows) < 2 or time in (0, 1) or weight in (0, 1):
        return
    first, second, third = (pc.unique(rows.cells[at]) for at in range(3))
    is_time = [bool(matching(cells, _LIKE_A_TIME).all()) for cells in (first, second, third)]
    ends_overlap = _jaccard(first, second)
    third_has_numbers = matching(third, "^[-+.]?[0-9]").any()
    if not ends_overlap and not third_has_numbers and len(second) <= len(third):
        doubt = (
            f"column 2 ({examples(second[:4].to_pylist())}) looks like the relation between "
            "columns 1 and 3"
        )
        if len(second) == 1 < len(third) or _jaccard(first, third):
            raise InputError(f"{name}: {doubt}; say which are the ends with {_FLAGS}")
        if 2 * len(second) <= len(third):
            yield f"{doubt}; if it is, pass {_FLAGS}"
    elif (is_time[0] and not is_time[1]) or _jaccard(second, third) > max(0.2, 2 * ends_overlap):
        yield (
            "columns 2 and 3 look more like the ends than 1 and 2 do; "
            f"if column 1 is a time or an id, pass {_FLAGS}"
        )
    elif weight == 2 and weight_is_guessed and is_time[2]:
        yield (
            "column 3 was read as the weight but looks like a time; if it is, "
            "pass --time-column 3 or --unweighted"
        )


def about_first_rows(
    table: Delimited, first_row_recurs: bool, rows: int, said: bool | None
) -> Iterator[str]:
    """Warn if the first row may be pandas's header of numbers, or a comment says `bipartite`.

    `said` is whether the user said that there is a header, or None.
    """
    counts_columns = table.first_row == [str(at) for at in range(table.width)]
    guessed_to_be_data = table.header is None and said is None
    if counts_columns and guessed_to_be_data and not first_row_recurs and rows > 2:
        yield (
            f"the first row, {', '.join(table.first_row[:3])}, was read as an edge; "
            "if it is a header, pass --header"
        )
    if any(re.match(r"%\s*bip\b", comment) for comment in table.comments[:1]):
        yield (
            "it is marked bipartite, but the same id in both columns is one vertex; "
            "give each side its own prefix"
        )


def about_ids(ids: pa.Array) -> Iterator[str]:
    """Warn if a program has turned whole-number ids into fractions, or rounded them, or if an id
    is a word for nobody.
    """
    for word in taken(ids, matching(ids, _NOBODY))[:1].to_pylist():
        yield (
            f"{brief(word)} counts as one vertex, which joins all the rows that name it; "
            "if it means nobody, leave those cells empty and pass --skip-empty-ends"
        )
    odd = taken(ids, matching(ids, r"^-?[0-9]+(\.0+|[.,][0-9]+[eE]\+[0-9]+)$"))
    if not len(odd):
        return
    whole = pc.replace_substring_regex(odd, r"\.0+$", "")
    fractions = to_numpy(pc.not_equal(whole, odd))
    for at in np.flatnonzero(fractions & to_numpy(pc.is_in(whole, ids)))[:1]:
        pair = f"{brief(whole[at].as_py())} and {brief(odd[at].as_py())}"
        yield (
            f"ids are kept as written, so {pair} are different vertices; "
            "save both columns as whole numbers or text"
        )
    for at in np.flatnonzero(~fractions)[:1]:
        yield (
            f"id {brief(odd[at].as_py())} looks like a long number that a spreadsheet has "
            "rounded; save ids as text"
        )


def _jaccard(some: pa.Array, others: pa.Array) -> float:
    """The share of two columns' distinct values that are in both."""
    both = int(to_numpy(pc.is_in(some, others)).sum())
    return both / (len(some) + len(others) - both)
