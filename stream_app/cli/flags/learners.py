"""The flags that choose a graph's learners, settings and limits."""

import argparse
from typing import get_args

import msgspec

from stream_app.cli.flags.numbers import at_least
from stream_app.errors import EventError, brief
from stream_app.events import Defaults, Labelling, Limits, Link, Settings, duration
from stream_app.events.settings import RepeatedEdges
from stream_app.state.configuration import Overrides

_BUILT_IN_LEARNERS = (
    "auto, spine, pounce, pounce-exact, pounce-no-tree, specialists, "
    "harmonic (or label-propagation), neighbours or majority"
)
ANY_LEARNER = f"{_BUILT_IN_LEARNERS}, or your own as FILE.py:CLASS"


def add_learner_arguments(parser: argparse.ArgumentParser, plugins: bool = False) -> None:
    """Add --learner, --window, --limit and the settings."""
    group = parser.add_argument_group("learners")
    group.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{ANY_LEARNER if plugins else _BUILT_IN_LEARNERS}; "
        "repeat it to score others beside the first "
        f"(default: {', '.join(Defaults().learners)})",
    )
    group.add_argument(
        "--window",
        type=at_least(1),
        metavar="N",
        help="trials in the rolling count (default: 1000)",
    )
    add_limit_argument(group)
    add_setting_arguments(parser)


def add_limit_argument(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--limit",
        action="append",
        type=_limit,
        default=[],
        metavar="NAME=N",
        help=f"how far a graph may grow; NAME is {', '.join(Limits.__struct_fields__)}",
    )


def add_setting_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each of a graph's settings."""
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--labelling",
        "--labeling",
        choices=get_args(Labelling),
        help="labels are a fair sample that stays (fixed), observations at a time (changing), "
        "or confirmed cases "
        "(positive-only); by default fixed, "
        "but with --positive they are tested for being a fair sample",
    )
    group.add_argument(
        "--positive", metavar="CLASS", help="give each vertex a score for this class"
    )
    group.add_argument(
        "--repeated-edges",
        choices=get_args(RepeatedEdges),
        help="sum adds up a repeated edge's weights",
    )
    group.add_argument(
        "--edge-lifetime",
        type=_lifetime,
        metavar="TIME",
        help="how long an edge counts: 90s, 15m, 12h, 30d",
    )
    group.add_argument(
        "--link",
        type=_link,
        metavar="RULE",
        help="link each vertex by its features: knn=10, radius=0.5 or knn=10,metric=cosine; "
        "or the same as JSON",
    )
    group.add_argument(
        "--alert-above",
        type=float,
        metavar="SCORE",
        help="raise an alert when a vertex's score rises past this",
    )
    group.add_argument(
        "--alert-kind",
        metavar="KIND",
        help="raise alerts for vertices of this kind, in place of those with none",
    )


def overrides(args: argparse.Namespace) -> Overrides:
    """What the flags ask for. A command need not have all of them."""
    flags = vars(args)
    learners = flags.get("learner") or []
    settings = {name: flags.get(name) for name in Settings.__struct_fields__}
    return Overrides(
        learners=[learners] if isinstance(learners, str) else learners,
        window=flags.get("window"),
        limits=dict(flags.get("limit", ())),
        settings={name: value for name, value in settings.items() if value is not None},
    )


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    field = name.replace("-", "_")
    if field not in Limits.__struct_fields__:
        raise argparse.ArgumentTypeError(
            f"'{brief(name)}' is not one of {', '.join(Limits.__struct_fields__)}"
        )
    return field, at_least(1)(value)


def _lifetime(text: str) -> float:
    try:
        return duration(text, "a lifetime of")
    except EventError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _link(text: str) -> Link:
    try:
        if text.lstrip().startswith("{"):
            return msgspec.json.decode(text, type=Link)
        fields = {}
        for part in text.split(","):
            name, _, value = part.strip().partition("=")
            fields[name] = value
        return msgspec.convert(fields, Link, strict=False)
    except msgspec.DecodeError as error:
        raise argparse.ArgumentTypeError(
            f"'{brief(text)}' is not a rule such as knn=10: {error}"
        ) from error
