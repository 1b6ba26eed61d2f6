"""The keywords that say how to read a table, and the readers' messages in Python's terms.

Each keyword is the flag of the same name.
"""

import re
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import currentframe
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any, NamedTuple, TypedDict

from stream_app.api.arguments import shown
from stream_app.api.value_texts import spelling
from stream_app.errors import InputError
from stream_app.inputs.files.features import FeatureOptions
from stream_app.inputs.files.graph_formats import READERS
from stream_app.inputs.files.labels import LabelOptions
from stream_app.inputs.files.layout import SEPARATORS, Layout
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.weights import Weights

ColumnChoice = str | int | None  # a name, or a number from 1


class DateKeywords(TypedDict, total=False):
    """The keyword for dates such as 01/03/2024, in any table."""

    date_order: str | None


class EdgeColumnKeywords(DateKeywords, total=False):
    """The keywords that find the ends, the weight and the time in a table of edges."""

    source_column: ColumnChoice
    target_column: ColumnChoice
    weight_column: ColumnChoice
    time_column: ColumnChoice
    unweighted: bool
    lengths: bool
    skip_empty_ends: bool


class InteractionKeywords(EdgeColumnKeywords, total=False):
    """Those, and the keywords that describe interactions."""

    relation_column: str | None
    edge_features: Sequence[str]
    source_kind: str | None
    target_kind: str | None


class LabelKeywords(DateKeywords, total=False):
    """The keywords for a table of labels."""

    vertex_column: ColumnChoice
    label_column: ColumnChoice
    labels_time_column: ColumnChoice
    unlabelled: Sequence[Hashable] | str


class FeatureKeywords(DateKeywords, total=False):
    """The keywords for a table of features."""

    features_vertex_column: ColumnChoice
    features_time_column: ColumnChoice


class TableKeywords(InteractionKeywords, LabelKeywords, FeatureKeywords, total=False):
    """The keywords of whatever is given edges, labels and features."""

    directed: bool | None
    undirected: bool


class FileKeywords(TableKeywords, total=False):
    """Those, and the keywords that only a file needs."""

    format: str | None
    separator: str | None
    header: bool | None
    labels_separator: str | None
    labels_header: bool | None
    features_separator: str | None
    features_header: bool | None
    label_attribute: str | None
    id_attribute: str | None


class TableOptions(NamedTuple):
    """How to read each table."""

    edges: GraphOptions
    labels: LabelOptions
    features: FeatureOptions


_CHOICES = {"date_order": ("day-first", "month-first"), "format": READERS} | dict.fromkeys(
    ("separator", "labels_separator", "features_separator"), SEPARATORS
)
_SWITCHES = ("unweighted", "lengths", "skip_empty_ends", "directed", "undirected")
_RENAMED = {"edge_feature": "edge_features", "limit": "limits"}
_KEYWORDS = {*FileKeywords.__annotations__, "positive", "labels", "edges", "features", "limits"}
_FLAG = re.compile(
    r"(?<![\w-])--(?P<no>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)"
    r"(?: (?P<value>none|day-first|adjlist|space)\b| (?:FILE|CLASS|NAME)\b)?"
)


def table_options(keywords: Mapping[str, Any], allowed: type) -> TableOptions:
    """The options that some keywords stand for. `allowed` is the `TypedDict` that they must fit."""
    for name, value in keywords.items():
        if name not in allowed.__annotations__:
            raise TypeError(
                f"unexpected keyword argument {name!r}; "
                f"choose from {', '.join(allowed.__annotations__)}"
            )
        if name in _CHOICES and value is not None and value not in _CHOICES[name]:
            raise InputError(f"{name} is {shown(value)}; give one of {', '.join(_CHOICES[name])}")
    given = keywords.get

    def column(name: str) -> str | None:
        return None if given(name) is None else str(given(name))

    def layout(prefix: str) -> Layout:
        separator = SEPARATORS.get(given(f"{prefix}separator", ""))
        return Layout(separator, given(f"{prefix}header"), prefix.replace("_", "-"))

    if given("undirected") and given("directed"):
        raise InputError("edges cannot be both directed and undirected")
    with errors_naming_keywords():
        edges = GraphOptions(
            format=given("format"),
            weights=_weights(keywords),
            layout=layout(""),
            source_column=column("source_column"),
            target_column=column("target_column"),
            weight_column=column("weight_column"),
            time_column=column("time_column"),
            label_attribute=given("label_attribute"),
            id_attribute=given("id_attribute"),
            date_order=given("date_order"),
            directed=False if given("undirected") else given("directed"),
            relation_column=column("relation_column"),
            edge_features=given("edge_features", ()),
            source_kind=given("source_kind"),
            target_kind=given("target_kind"),
            skip_empty_ends=bool(given("skip_empty_ends")),
        )
    words = given("unlabelled", ())
    labels = LabelOptions(
        layout=layout("labels_"),
        vertex_column=column("vertex_column"),
        label_column=column("label_column"),
        time_column=column("labels_time_column"),
        date_order=given("date_order"),
        unlabelled=[
            spelling(word) for word in ([words] if isinstance(words, str | int) else words)
        ],
    )
    features = FeatureOptions(
        layout=layout("features_"),
        vertex_column=column("features_vertex_column"),
        time_column=column("features_time_column"),
        date_order=given("date_order"),
    )
    return TableOptions(edges, labels, features)


def _weights(keywords: Mapping[str, Any]) -> Weights | None:
    if keywords.get("unweighted") and keywords.get("lengths"):
        raise InputError("edges cannot both be unweighted and have lengths")
    if keywords.get("unweighted"):
        return "ignored"
    return "lengths" if keywords.get("lengths") else None


def with_keywords(message: str) -> str:
    """A reader's message, with each flag as its keyword.

    >>> with_keywords("pass --labels-time-column none, --unweighted or --no-header")
    "pass labels_time_column='none', unweighted=True or header=False"
    """

    def keyword(flag: re.Match[str]) -> str:
        name = flag["name"].replace("-", "_")
        name = _RENAMED.get(name, name)
        if name not in _KEYWORDS:
            return flag[0]
        if name in _SWITCHES or name.endswith("header"):
            return f"{name}={not flag['no']}"
        return f"{name}={flag['value']!r}" if flag["value"] else name

    return _FLAG.sub(keyword, message)


@contextmanager
def errors_naming_keywords() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (with_keywords(str(error)),)
        raise


def warn(message: str) -> None:
    """Take what a reader says. Its warnings become Python's, at the caller's own line."""
    if not message.startswith("warning: "):
        return
    package = str(Path(__file__).parents[1])
    callers = (frame.f_code.co_filename for frame, _ in walk_stack(currentframe()))
    depth = len(list(takewhile(lambda path: path.startswith(package), callers)))
    warnings.warn(with_keywords(message.removeprefix("warning: ")), stacklevel=depth + 1)
