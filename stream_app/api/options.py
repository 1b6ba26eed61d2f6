"""A caller's keywords, times and features, in the engine's terms."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from numbers import Real
from operator import index
from typing import Any, TypedDict

import msgspec
import numpy as np

from stream_app.api.names import Names, is_missing, shown
from stream_app.errors import EventError, InputError
from stream_app.events import Configure, Labelling
from stream_app.events.settings import RepeatedEdges
from stream_app.learners import BUILT_IN, Learner

Choice = str | type[Learner]
When = float | str | date | np.datetime64 | None


class Options(TypedDict, total=False):
    """The keywords that every way of making a predictor takes, and `configure`."""

    learners: Choice | Sequence[Choice]
    window: int
    memory_mb: int
    limits: Mapping[str, int]
    labelling: Labelling
    positive: Hashable | None
    repeated_edges: RepeatedEdges
    edge_lifetime: float | str | timedelta | None
    link: Mapping[str, Any] | None
    alert_above: float | None


def configuring(options: Options, graph: str, labels: Names) -> Configure:
    """The event that stands for some keywords."""
    fields: dict[str, Any] = dict(options)
    for name in fields.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}; choose from {', '.join(Options.__annotations__)}")
    limits = {**fields.get("limits", {}), **({"memory_mb": fields.pop("memory_mb")} if "memory_mb" in fields else {})}
    fields["limits"] = {name: index(most) for name, most in limits.items()}
    if "learners" in fields:
        fields["learners"] = list(learners_by_name(fields["learners"]))
    if "window" in fields:
        fields["window"] = index(fields["window"])
    if fields.get("positive") is not None:
        fields["positive"] = labels.keep(fields["positive"])
    if isinstance(fields.get("edge_lifetime"), timedelta):
        fields["edge_lifetime"] = fields["edge_lifetime"].total_seconds()
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain) | {"graph": graph}, Configure)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from error


def learners_by_name(choices: Choice | Iterable[Choice]) -> dict[str, type[Learner] | None]:
    """Each learner's name, with its class if it is a plug-in."""
    kinds: dict[str, type[Learner] | None] = {}
    for choice in [choices] if isinstance(choices, str | type) else choices:
        if isinstance(choice, str):
            kinds.setdefault(choice)
        elif not (isinstance(choice, type) and issubclass(choice, Learner)):
            raise InputError(f"learner {shown(choice)} is neither a name nor a class that derives from Learner")
        elif choice.__name__ in BUILT_IN or kinds.setdefault(choice.__name__, choice) is not choice:
            raise InputError(f"two learners are named {choice.__name__}; rename the class")
    return kinds


def plugins(choices: Choice | Iterable[Choice]) -> dict[str, type[Learner]]:
    return {name: kind for name, kind in learners_by_name(choices).items() if kind}


def event_time(time: When) -> float | str | None:
    if time is None or type(time) in (int, float, str):
        return time  # type: ignore[return-value]
    return time.isoformat() if isinstance(time, date) else str(time)


def feature_values(features: Mapping[Any, Any]) -> dict[str, float | str | bool | None]:
    """Names as text, and values as numbers or categories. NaN and the like are missing, as None is."""
    if not hasattr(features, "items"):
        raise EventError(f"{shown(features)} is not a mapping from the names of features to their values")
    return {str(name): _feature(name, value) for name, value in features.items()}


def _feature(name: object, value: Any) -> float | str | bool | None:
    if type(value) is float:
        return value if value == value else None
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Hashable) and is_missing(value):
        return None
    if isinstance(value, Real) or hasattr(value, "as_integer_ratio"):
        return float(str(value)) if isinstance(value, int) else float(value)  # a huge int is infinite, and so refused
    raise EventError(f"feature {shown(name)} is {shown(value)}; give a number, a text, a boolean or None")


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"{shown(value)} is not a value that a setting takes")
