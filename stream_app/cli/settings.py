"""The flags that choose a graph's learners, settings and limits."""

import argparse
import os
from collections.abc import Callable
from typing import Any, get_args

import msgspec

from stream_app.errors import EventError, brief
from stream_app.events import Configure, Defaults, Labelling, Limits, Link, Settings, duration
from stream_app.events.settings import SHARED_LIMITS, RepeatedEdges

LEARNERS = (
    "auto, spine, pounce, pounce-exact, pounce-no-tree, specialists, harmonic (or label-propagation), neighbours "
    "or majority"
)


def at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    """The type of a flag that takes a whole number."""

    def whole_number(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= (most or 2**62)):
            wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
            raise argparse.ArgumentTypeError(f"'{brief(text)}' is not a whole number {wanted}")
        return int(text)

    return whole_number


def add_learner_arguments(parser: argparse.ArgumentParser, plugins: bool = False) -> None:
    """Add --learner, --window, --limit and the settings."""
    group = parser.add_argument_group("learners")
    group.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{LEARNERS}{', or your own as FILE.py:CLASS' * plugins}; repeat it to score others beside the first "
        f"(default: {', '.join(Defaults().learners)})",
    )
    group.add_argument("--window", type=at_least(1), metavar="N", help="trials in the rolling count (default: 1000)")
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
        help="labels stay (fixed, the default), are observations at a time (changing), or are all of one class",
    )
    group.add_argument("--positive", metavar="CLASS", help="give each vertex a score for this class")
    group.add_argument(
        "--repeated-edges", choices=get_args(RepeatedEdges), help="sum adds up a repeated edge's weights"
    )
    group.add_argument(
        "--edge-lifetime", type=_lifetime, metavar="TIME", help="how long an edge counts: 90s, 15m, 12h, 30d"
    )
    group.add_argument(
        "--link",
        dest="link_rule",  # `link` is how a graph is built from --points
        type=_link,
        metavar="RULE",
        help="link each vertex by its features: knn=10, radius=0.5 or knn=10,metric=cosine; or the same as JSON",
    )
    group.add_argument(
        "--alert-above", type=float, metavar="SCORE", help="raise an alert when a vertex's score rises past this"
    )


def has_settings(args: argparse.Namespace) -> bool:
    return bool(_given(args))


def settings(args: argparse.Namespace) -> Settings:
    """The settings that the flags give, and the usual ones otherwise."""
    return Settings(**_given(args))


def configure(args: argparse.Namespace, graph: str, shared: bool = True) -> Configure:
    """The event that gives a graph what the flags ask for, and leaves the rest as it is.

    A limit that graphs share is refused, or without `shared` left out.
    """
    learners, limits = getattr(args, "learner", None), dict(getattr(args, "limit", ()))
    limits = {name: most for name, most in limits.items() if shared or name not in SHARED_LIMITS}
    names = list(dict.fromkeys([learners] if isinstance(learners, str) else learners or ()))
    return Configure(names or None, getattr(args, "window", None), limits=limits or None, graph=graph, **_given(args))


def defaults(args: argparse.Namespace) -> Defaults:
    """The event that stands for the learner flags."""
    usual = Defaults()
    return Defaults(
        learners=list(dict.fromkeys(args.learner or usual.learners)),
        window=args.window or usual.window,
        limits=Limits(**dict(args.limit)),
        settings=settings(args),
    )


def local_limits(args: argparse.Namespace) -> Limits:
    """The limits of a run on this machine, where a graph may take most of the memory unless a flag says otherwise."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 3 // 4
    return msgspec.structs.replace(Limits(memory_mb=memory >> 20), **dict(args.limit))


def _given(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name, None) for name in Settings.__struct_fields__}
    given["link"] = getattr(args, "link_rule", None)
    return {name: value for name, value in given.items() if value is not None}


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if (field := name.replace("-", "_")) not in Limits.__struct_fields__:
        raise argparse.ArgumentTypeError(f"'{brief(name)}' is not one of {', '.join(Limits.__struct_fields__)}")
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
        return msgspec.convert(dict(part.strip().partition("=")[::2] for part in text.split(",")), Link, strict=False)
    except msgspec.DecodeError as error:
        raise argparse.ArgumentTypeError(f"'{brief(text)}' is not a rule such as knn=10: {error}") from error
