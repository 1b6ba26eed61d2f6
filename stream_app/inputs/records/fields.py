"""Check what an expression gives, and convert it to the value of an event's field.

Each function raises `EventError` for a result that its field cannot take.
"""

from collections.abc import Callable
from math import isfinite, nan
from typing import Any

import msgspec

from stream_app.errors import EventError, brief
from stream_app.events import Features, seconds
from stream_app.events.values import MAX_NAME, MAX_TEXT, as_kind, as_name, as_text
from stream_app.inputs.records.values import Unreadable

Reader = Callable[[Any], Any]

_MAX_TIME_CHARACTERS = 100
_MAX_EXACT_FLOAT = 2**53


def reader_of(action: str, field: str) -> Reader:
    """The function for one field of a mapping's rule, other than an edge's ends and their kinds."""
    readers = _INTERACTION_READERS if action == "edge" else _READERS
    return readers[field]


def is_truthy(value: Any) -> bool:
    """JMESPath's rule, under which the number 0 is true."""
    return not (value is None or value is False or value in ("", [], {}))


def read_time(value: Any) -> float:
    is_short_text = type(value) is str and len(value) <= _MAX_TIME_CHARACTERS
    if not (is_short_text or type(value) in (int, float)):
        raise _wrong_type(value, "a time")
    return seconds(value)


def read_id(value: Any) -> str:
    """An empty text would be one vertex that joins all the records which lack an id."""
    text = _text(value)
    if not text.strip():
        raise EventError("it gives an empty text")
    return text


def read_optional_id(value: Any) -> str | None:
    return None if value is None else _text(value)


def read_kind(value: Any) -> str | None:
    """Only an empty text means no kind. Null is more likely a constant without its quotes."""
    name = _text(value)
    return as_kind(name) if name else None


def _text(value: Any) -> str:
    if type(value) is str and value.isascii() and len(value) <= MAX_TEXT:
        return value
    # pandas writes 7.0 for 7 in a column that has gaps.
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT_FLOAT:
        return str(int(value))
    if not isinstance(value, str | int):
        raise _wrong_type(value, "a text or a whole number")
    return _valid_text(as_text(value, "the text"))


def _relation(value: Any) -> str | None:
    name = read_optional_id(value)
    return as_name(name, "relation") if name else None


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _wrong_type(value, "true or false")
    return value


def _edge_weight(value: Any) -> float:
    weight = _number_or_nan(value)
    if not (isfinite(weight) and weight > 0):
        raise _wrong_type(value, "a finite number above zero")
    return weight


def _interaction_weight(value: Any) -> float:
    weight = _number_or_nan(value)
    if not isfinite(weight):
        raise _wrong_type(value, "a finite number")
    return weight


def _number_or_nan(value: Any) -> float:
    """A number may be written as text, as amounts of money often are."""
    try:
        return float(value) if type(value) in (float, int, str) else nan
    except ValueError:
        return nan


def _vertex_features(value: Any) -> dict[str, float | str | bool | None]:
    features = {}
    for name, given in _by_name(value).items():
        features[name] = _vertex_feature(name, given)
    return features


def _vertex_feature(name: str, value: Any) -> float | str | bool | None:
    if len(name) > MAX_NAME or (type(value) is str and len(value) > MAX_TEXT):
        Features("", {name: value})  # the event refuses it, and says why
    if type(value) is str:
        return _valid_text(value)
    if type(value) in (float, int) and isfinite(value):
        return float(value)
    if value is None or type(value) is bool:
        return value
    raise _wrong_type(value, f"a finite number or a text, for feature {brief(name)}")


def _edge_features(value: Any) -> dict[str, float | bool]:
    """Null is no value, for one feature or for all."""
    if value is None:
        return {}
    features = {}
    for name, given in _by_name(value).items():
        if given is not None:
            features[as_name(name, "edge feature")] = _edge_feature(name, given)
    return features


def _edge_feature(name: str, value: Any) -> float | bool:
    if isinstance(value, bool):
        return value
    number = _number_or_nan(value)
    if not isfinite(number):
        raise _wrong_type(value, f"a finite number, for feature {brief(name)}")
    return number


def _by_name(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong_type(value, "an object of features")
    for name in value:
        if not isinstance(name, str):  # merge() takes an array of pairs for an object
            raise _wrong_type(name, "a text, as the name of a feature")
        if not name.isascii():
            _valid_text(name)
    return value


def _valid_text(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise EventError("it gives a text that is not UTF-8") from error
    return text


def _wrong_type(value: Any, wanted: str) -> EventError:
    if isinstance(value, Unreadable):
        value.fail()
    if value is None:
        return EventError(
            f"it gives null, not {wanted}; the record has no such field, "
            "or a constant lacks its quotes"
        )
    return EventError(f"it gives {brief(msgspec.json.encode(value).decode())}, not {wanted}")


_READERS: dict[str, Reader] = {
    "vertex": read_id,
    "label": read_id,
    "scored": _boolean,
    "explain": _boolean,
    "id": read_optional_id,
    "by": read_optional_id,
    "note": read_optional_id,
    "weight": _edge_weight,
    "features": _vertex_features,
}
_INTERACTION_READERS: dict[str, Reader] = {
    "relation": _relation,
    "weight": _interaction_weight,
    "features": _edge_features,
}
