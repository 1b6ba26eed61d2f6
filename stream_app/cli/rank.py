"""List the unlabelled vertices that score highest for a class, from files, a state file or a cluster."""

import argparse

from stream_app.cli.asking import add_asking_arguments, asked
from stream_app.cli.terminal import print_json
from stream_app.errors import InputError, brief
from stream_app.events import Rank
from stream_app.formats.output import write_csv

EXAMPLE = "spinestream rank --edges edges.csv --labels known.csv --positive fraud -k 50"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", metavar="CLASS", help="the class to rank by (default: the graph's positive class)")
    add_asking_arguments(parser, Rank().k)


def run(args: argparse.Namespace) -> None:
    engine, graph = asked(args)
    ranking, classes = engine.look_up(Rank(args.k, args.label, graph=graph)), engine.graphs[graph].graph.classes
    if ranking.label not in classes:
        raise InputError(f"no label is {brief(ranking.label)}; the classes are {brief(', '.join(classes), 200)}")
    if args.json:
        print_json(ranking)
    else:
        write_csv(args.out, ("vertex", "score"), ((vertex, f"{score:.6g}") for vertex, score in ranking.vertices))
