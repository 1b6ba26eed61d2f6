"""A caller's times and features, in the forms that an event holds."""

from collections.abc import Hashable, Mapping
from datetime import date, timedelta
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from stream_app.api.arguments import is_missing, shown
from stream_app.errors import EventError
from stream_app.events import seconds

TimeLike = float | str | date | np.datetime64 | None


def event_time(time: TimeLike) -> float | str | None:
    """Seconds since 1970, or ISO 8601 text, which the event will check."""
    if time is None or type(time) in (int, float, str):
        return time  # type: ignore[return-value]
    return time.isoformat() if isinstance(time, date) else str(time)


def feature_values(features: Mapping[Any, Any]) -> dict[str, float | str | bool | None]:
    """Names as text, and values as numbers or categories. NaN and the like become None.

    A date or a duration is a number of seconds.
    """
    if not hasattr(features, "items"):
        raise EventError(
            f"{shown(features)} is not a mapping from the names of features to their values"
        )
    return {str(name): _feature_value(name, value) for name, value in features.items()}


def edge_feature_values(features: Mapping[Any, Any]) -> dict[str, float | bool | None]:
    """As `feature_values`, for an interaction, which has no categories."""
    numbers = {}
    for name, value in feature_values(features).items():
        if isinstance(value, str):
            raise EventError(
                f"edge feature {shown(name)} is {shown(value)}; give a number, a boolean or None"
            )
        numbers[name] = value
    return numbers


def _feature_value(name: object, value: Any) -> float | str | bool | None:
    if type(value) is float:
        return None if isnan(value) else value
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Hashable) and is_missing(value):
        return None
    if isinstance(value, date | np.datetime64):
        return seconds(event_time(value) or 0)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, int):
        # By way of text, a huge int becomes infinite, which the event refuses with a reason.
        return float(str(value))
    if isinstance(value, Real) or hasattr(value, "as_integer_ratio"):  # the second is a Decimal
        return float(value)
    raise EventError(
        f"feature {shown(name)} is {shown(value)}; give a number, a text, a boolean or None"
    )
