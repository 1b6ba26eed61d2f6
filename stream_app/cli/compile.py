"""Compile the loops ahead, so that no later command waits for that. They are kept on disk."""

import argparse

EXAMPLE = "spinestream compile --all"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="those of every learner and setting too, which takes some minutes",
    )
    parser.add_argument(
        "--portable",
        action="store_true",
        help="for other models of CPU too, as in an image that other machines will run",
    )


def run(args: argparse.Namespace) -> None:
    from stream_app.graph.baseline_cpus import compile_for_baseline

    if args.portable:
        compile_for_baseline()

    from stream_app.api.precompiling import precompile

    precompile(everything=args.all)
