"""Checks that any argument from a Python caller may need, and how one is shown in a message."""

from collections.abc import Hashable, Iterable
from typing import Any

from stream_app.errors import InputError, brief


def shown(value: object) -> str:
    """A caller's value, shortened for a message."""
    return brief(repr(value))


def listed(values: Iterable[Any], what: str) -> list[Any]:
    """The items of an argument. A string would give its letters, so it is refused.

    A data frame would give the names of its columns, so it must have one column, which is taken.
    """
    if hasattr(values, "columns") and hasattr(values, "shape"):
        if values.shape[1] != 1:
            raise InputError(f"{what} is a frame of {values.shape[1]} columns; give one of them")
        frame: Any = values
        values = frame[getattr(frame, "column_names", frame.columns)[0]]
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} is {shown(values)}; give a list, as in [{shown(values)}]")
    return list(values)


def is_missing(value: Hashable) -> bool:
    """Whether a value is None, or a marker such as NaN that does not equal itself."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither true nor false
        return True
