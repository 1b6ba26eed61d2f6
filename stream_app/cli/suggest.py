"""List the unlabelled vertices whose labels would teach the most, from files, a state file or a cluster."""

import argparse

from stream_app.cli.asking import add_asking_arguments, asked
from stream_app.cli.terminal import print_json
from stream_app.events import Suggest
from stream_app.formats.output import write_csv

EXAMPLE = "spinestream suggest --edges edges.csv --labels known.csv -k 10"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_asking_arguments(parser, Suggest().k)


def run(args: argparse.Namespace) -> None:
    engine, graph = asked(args)
    suggestions = engine.look_up(Suggest(args.k, graph=graph))
    if args.json:
        print_json(suggestions)
    else:
        write_csv(args.out, ("vertex",), ([vertex] for vertex in suggestions.vertices))
