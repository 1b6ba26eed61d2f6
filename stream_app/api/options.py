"""A caller's keywords for learners, settings and limits, as a `Configure` event."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from operator import index
from typing import Any, TypedDict, cast

import msgspec
import numpy as np

from stream_app.api.arguments import shown
from stream_app.api.table_keywords import FileKeywords, TableKeywords, TableOptions, table_options
from stream_app.api.value_texts import ValueTexts
from stream_app.errors import InputError
from stream_app.events import Configure, Labelling
from stream_app.events.settings import RepeatedEdges
from stream_app.learners import BUILT_IN, Learner

LearnerChoice = str | type[Learner]


class PredictorOptions(TypedDict, total=False):
    """The keywords that every way of making a predictor takes, as do `configure` and `compare`."""

    learners: LearnerChoice | Sequence[LearnerChoice]
    window: int
    memory_mb: int
    limits: Mapping[str, int]
    labelling: Labelling | None
    positive: Hashable | None
    repeated_edges: RepeatedEdges
    edge_lifetime: float | str | timedelta | None
    link: Mapping[str, Any] | None
    alert_above: float | None
    alert_kind: str | None


class OptionsWithEdges(PredictorOptions, TableKeywords, total=False):
    """The keywords of whatever is given edges, labels and features."""


class OptionsWithFiles(PredictorOptions, FileKeywords, total=False):
    """The keywords of whatever may also be given their paths."""


def split_options(
    options: Mapping[str, Any], about_tables: type = TableKeywords
) -> tuple[TableOptions, PredictorOptions]:
    """Part the keywords `about_tables` from the others."""
    others = dict(options)
    keywords = {name: others.pop(name) for name in about_tables.__annotations__ if name in others}
    return table_options(keywords, about_tables), cast(PredictorOptions, others)


def configure_event(options: PredictorOptions, graph: str, labels: ValueTexts) -> Configure:
    """The event that stands for some keywords. The positive class is kept in `labels`."""
    fields: dict[str, Any] = dict(options)
    for name in fields:
        if name not in PredictorOptions.__annotations__:
            raise TypeError(
                f"unexpected keyword argument {name!r}; "
                f"choose from {', '.join(PredictorOptions.__annotations__)}"
            )
    limits = {**fields.get("limits", {})}
    if "memory_mb" in fields:
        limits["memory_mb"] = fields.pop("memory_mb")
    fields["limits"] = {name: index(limit) for name, limit in limits.items()}
    if "learners" in fields:
        fields["learners"] = list(learners_by_name(fields["learners"]))
    if "window" in fields:
        fields["window"] = index(fields["window"])
    if fields.get("positive") is not None:
        fields["positive"] = labels.keep(fields["positive"])
    if isinstance(fields.get("edge_lifetime"), timedelta):
        fields["edge_lifetime"] = fields["edge_lifetime"].total_seconds()
    fields["graph"] = graph
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_as_builtin), Configure)
    except msgspec.ValidationError as error:
        # msgspec names a field by its JSON path, as in `$.window`.
        raise InputError(str(error).replace("`$.", "`")) from error


def learners_by_name(
    choices: LearnerChoice | Iterable[LearnerChoice],
) -> dict[str, type[Learner] | None]:
    """Each learner's name, with its class if it is a plug-in."""
    if isinstance(choices, str | type):
        choices = [choices]
    learners: dict[str, type[Learner] | None] = {}
    for choice in choices:
        if isinstance(choice, str):
            learners.setdefault(choice, None)
            continue
        if not (isinstance(choice, type) and issubclass(choice, Learner)):
            raise InputError(
                f"learner {shown(choice)} is neither a name nor a class that derives from Learner"
            )
        name = choice.__name__
        if name in BUILT_IN or learners.get(name, choice) is not choice:
            raise InputError(f"two learners are named {name}; rename the class")
        learners[name] = choice
    return learners


def plugins(choices: LearnerChoice | Iterable[LearnerChoice]) -> dict[str, type[Learner]]:
    """The user's own learner classes among some choices, by name."""
    return {name: kind for name, kind in learners_by_name(choices).items() if kind is not None}


def _as_builtin(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"{shown(value)} is not a value that a setting takes")
