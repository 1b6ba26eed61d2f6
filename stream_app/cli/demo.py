"""Run the learners on real data and on a graph that defeats label propagation.

No files are needed.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from stream_app.cli import serve
from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.terminal import print_table, say, shown_bound
from stream_app.errors import InputError

EXAMPLE = "spinestream demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--web",
        type=at_least(0, 65535),
        nargs="?",
        const=0,
        metavar="PORT",
        help="serve the page, on made-up payments",
    )
    mode.add_argument(
        "--write", metavar="FOLDER", help="write the sample files that the manual uses, and no more"
    )
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    if args.broker and (args.write or args.web is not None):
        raise InputError("--web and --write need no --broker")
    if args.web is not None:
        _serve_payments(args.web)
    elif args.write:
        from stream_app.evaluation.sample_data import write_all

        say(f"Wrote {', '.join(write_all(Path(args.write)))}")
    else:
        _print_comparison(args)


def _print_comparison(args: argparse.Namespace) -> None:
    from stream_app.evaluation.demo import run_demo

    say(
        "Each vertex is predicted, and then its label is revealed. The first run takes longer, "
        "as it compiles."
    )
    for title, counts, bounds in run_demo(connection(args) if args.broker else None):
        rows = []
        for row in counts:
            bound = shown_bound(bounds.get(row.learner), row.trials)
            rows.append((row.learner, row.trials, row.mistakes, bound))
        print_table(("learner", "trials", "mistakes", "bound"), rows, title, gap=True)
    print(
        "\nharmonic is label propagation. A bound holds in any order of trials; "
        "a dash is none below the trials."
    )


def _serve_payments(port: int) -> None:
    """Run `spinestream serve` on sample files in a temporary folder."""
    from stream_app.evaluation import sample_data

    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    with TemporaryDirectory() as name:
        folder = Path(name)
        sample_data.write(folder, sample_data.payments())
        say(
            "Made-up payments and logins, with a third of the accounts reviewed. "
            "Verdicts last until Ctrl-C."
        )
        flags = [
            f"--edges={folder / 'payments.csv'}",
            f"--edges={folder / 'logins.csv'}",
            f"--labels={folder / 'reviewed.csv'}",
            f"--save-state={folder / 'demo.state'}",
            f"--port={port}",
            "--graph=payments",
            "--positive=fraud",
            "--alert-above=0.6",
            "--allow-writes",
        ]
        serve.run(parser.parse_args(flags))
