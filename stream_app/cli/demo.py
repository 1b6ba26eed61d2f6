"""Run the learners on real data and on a graph that defeats label propagation. No files are needed."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from stream_app.cli import serve
from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.settings import at_least
from stream_app.cli.terminal import print_table, say, shown_bound
from stream_app.errors import InputError
from stream_app.events import Defaults, Mistakes

if TYPE_CHECKING:
    from stream_app.graph.edges import Dataset

EXAMPLE = "spinestream demo"

_LEARNERS = ["auto", "spine", "pounce", "harmonic", "neighbours", "majority"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    other = parser.add_mutually_exclusive_group()
    other.add_argument(
        "--web", type=at_least(0, 65535), nargs="?", const=0, metavar="PORT", help="serve the page, on made-up payments"
    )
    other.add_argument("--write", metavar="FOLDER", help="write the sample files that the manual uses, and no more")
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    if args.broker and (args.write or args.web is not None):
        raise InputError("--web and --write need no --broker")
    if args.web is not None:
        _serve(args.web)
    elif args.write:
        from stream_app.studies.samples import write_all

        say(f"Wrote {', '.join(write_all(Path(args.write)))}")
    else:
        _compare(args)


def _compare(args: argparse.Namespace) -> None:
    from stream_app.graph.generators import octopus
    from stream_app.graph.labelled import LabelledGraph
    from stream_app.scoring.bounds import mistake_bounds
    from stream_app.studies.samples import digits

    say("Each vertex is predicted, and then its label is revealed. The first run takes longer, as it compiles.")
    for name, title, dataset in (
        ("digits", "Handwritten digits (scikit-learn), each linked to its 10 nearest, in random order", digits()),
        ("octopus", "An octopus of 30 arms, of which only the head differs: the head, then the tips", octopus(30)),
    ):
        bounds = mistake_bounds(LabelledGraph.of(dataset))
        rows = [
            (row.learner, row.trials, row.mistakes, shown_bound(bounds.get(row.learner), row.trials))
            for row in _counts(args, name, dataset)
        ]
        print_table(("learner", "trials", "mistakes", "bound"), rows, title, gap=True)
    print("\nharmonic is label propagation. A bound holds in any order of trials; a dash is none below the trials.")


def _serve(port: int) -> None:
    from stream_app.studies import samples

    serve.add_arguments(parser := argparse.ArgumentParser())
    with TemporaryDirectory() as name:
        samples.write(folder := Path(name), samples.payments())
        say("Made-up payments, with a third of the accounts reviewed. Verdicts last until Ctrl-C.")
        files = {"--edges": "payments.csv", "--labels": "reviewed.csv", "--save-state": "demo.state"}
        flags = [f"{flag}={folder / file}" for flag, file in files.items()]
        flags += [f"--port={port}", "--graph=payments", "--positive=fraud", "--alert-above=0.6", "--allow-writes"]
        serve.run(parser.parse_args(flags))


def _counts(args: argparse.Namespace, name: str, dataset: "Dataset") -> list[Mistakes]:
    from stream_app.replay.steps import dataset_steps

    defaults, steps = Defaults(learners=_LEARNERS), dataset_steps(dataset, name)
    if args.broker:
        from stream_app.kafka import remote

        return remote.replay(connection(args), defaults, steps, lambda _: None, keep=True)
    from stream_app.engine import Engine
    from stream_app.replay.run import replay

    engine = Engine()
    engine.apply(defaults)
    replay(engine, steps, lambda _: None)
    return engine.counts(name)
