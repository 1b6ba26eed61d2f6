"""A caller's vertices and labels, as the plain data that a state file keeps beside their graph."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from stream_app.api.arguments import shown
from stream_app.api.value_texts import ValueTexts
from stream_app.errors import SnapshotError


def pack(texts: ValueTexts) -> dict[str, Any]:
    """Each value by its text. Raises `SnapshotError` for one that could not be given back as is."""
    return {text: _pack_value(value, texts.what) for text, value in texts.values.items()}


def unpack(what: str, packed: dict[str, Any], texts_in_use: Iterable[str]) -> ValueTexts:
    """The values that were packed. Raises `SnapshotError` if they are damaged.

    A text in use that has no packed value, such as one that a server added, stands for itself.
    """
    try:
        values = {text: _unpack_value(value) for text, value in packed.items()}
        for text in texts_in_use:
            values.setdefault(text, text)
        return ValueTexts(what, values)
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        raise SnapshotError(f"the saved predictor is damaged: {error}") from error


def _pack_value(value: Any, what: str) -> object:
    """A value that MessagePack keeps exactly, or else a list that begins with the value's kind."""
    kind = type(value)
    # The kinds of dtype are booleans, numbers, texts, bytes, times and durations.
    if isinstance(value, np.generic) and value.dtype.kind in "biufUSMm":
        array = np.array(value)
        return ["numpy", array.dtype.str, array.tobytes()]
    if kind is int and not -(2**63) <= value < 2**63:
        return ["int", str(value)]
    if kind is str and not value.isprintable():  # it may hold a lone surrogate
        return ["str", value.encode(errors="surrogatepass")]
    if kind is tuple or kind is frozenset:
        return [kind.__name__, *(_pack_value(item, what) for item in value)]
    if value is None or kind in (str, int, bool, float, bytes):
        return value
    raise SnapshotError(
        f"cannot save {shown(value)}, a {kind.__name__}; "
        f"a {what} can be saved if it is text, bytes, a number, a numpy scalar, "
        "or a plain tuple or frozenset of those"
    )


def _unpack_value(packed: Any) -> Hashable:
    match packed:
        case ["numpy", dtype, raw]:
            return np.frombuffer(raw, dtype)[0]
        case ["int", digits]:
            return int(digits)
        case ["str", raw]:
            return str(raw, errors="surrogatepass")
        case ["tuple", *items]:
            return tuple(map(_unpack_value, items))
        case ["frozenset", *items]:
            return frozenset(map(_unpack_value, items))
    return packed
