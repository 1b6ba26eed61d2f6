"""The flags of commands that run experiments: repeats, the seed, and the results' form."""

import argparse

from stream_app.cli.flags.numbers import at_least
from stream_app.errors import InputError


def add_repeat_arguments(parser: argparse.ArgumentParser, default_repeats: int) -> None:
    parser.add_argument(
        "--repeats",
        type=at_least(1, 1000),
        default=default_repeats,
        metavar="N",
        help=f"orders of trials (default: {default_repeats})",
    )
    add_seed_argument(parser)


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw them in a .png, .svg or .pdf file")


def check_standard_output(args: argparse.Namespace) -> None:
    """Refuse --json together with --out -."""
    if args.json and args.out == "-":
        raise InputError("--json and --out - both write to standard output; give --out a file")
