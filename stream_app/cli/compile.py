"""Compile the loops ahead, so that no later command waits for that. They are kept on disk."""

import argparse

EXAMPLE = "spinestream compile --all"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all", action="store_true", help="those of every learner and setting too, which takes some minutes"
    )


def run(args: argparse.Namespace) -> None:
    from stream_app.engine import warm_up
    from stream_app.events import Defaults, Link

    warm_up(Defaults().learners)
    if args.all:
        warm_up(asking=True)
        for labelling in ("fixed", "changing", "positive-only"):
            for features in (False, True):
                warm_up(["auto"], asking=True, labelling=labelling, positive="x", features=features)
        warm_up(["auto"], features=True, link=Link(knn=2))
