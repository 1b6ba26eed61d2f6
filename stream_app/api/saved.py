"""A caller's vertices and labels, as the plain data that a state file keeps beside their graph."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from stream_app.api.names import Names, shown
from stream_app.errors import SnapshotError


def packed(names: Names) -> dict[str, Any]:
    """Raises `SnapshotError` for a vertex or a label that could not be given back as it is."""
    return {text: _pack(value, names.what) for text, value in names.values.items()}


def unpacked(what: str, table: dict[str, Any], texts: Iterable[str]) -> Names:
    """The values that were packed, and each further text as itself. Raises `SnapshotError`."""
    try:
        values = {text: _unpack(value) for text, value in table.items()}
        names = Names(what, values | {text: text for text in texts if text not in values})
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        raise SnapshotError(f"the saved predictor is damaged: {error}") from error
    return names


def _pack(value: Any, what: str) -> object:
    """A value that MessagePack keeps exactly, or else a list that begins with the value's kind."""
    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufUSMm":
        array = np.array(value)
        return ["numpy", array.dtype.str, array.tobytes()]
    if kind is int and not -(2**63) <= value < 2**63:
        return ["int", str(value)]
    if kind is str and not value.isprintable():
        return ["str", value.encode(errors="surrogatepass")]
    if kind is tuple or kind is frozenset:
        return [kind.__name__, *(_pack(item, what) for item in value)]
    if value is None or kind in (str, int, bool, float, bytes):
        return value
    raise SnapshotError(
        f"cannot save {shown(value)}, a {kind.__name__}; "
        f"a {what} can be saved if it is text, bytes, a number, a numpy scalar, or a plain tuple or frozenset of those"
    )


def _unpack(packed: Any) -> Hashable:
    match packed:
        case ["numpy", dtype, raw]:
            return np.frombuffer(raw, dtype)[0]
        case ["int", digits]:
            return int(digits)
        case ["str", raw]:
            return str(raw, errors="surrogatepass")
        case ["tuple", *items]:
            return tuple(map(_unpack, items))
        case ["frozenset", *items]:
            return frozenset(map(_unpack, items))
    return packed
