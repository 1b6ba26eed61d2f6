"""List the unlabelled vertices whose labels would teach the most.

The graph comes from files, a state file or a cluster.
"""

import argparse

from stream_app.cli.flags.listing import add_listing_arguments, open_graph
from stream_app.cli.terminal import print_json
from stream_app.events import Suggest
from stream_app.inputs.files.output import write_csv

EXAMPLE = "spinestream suggest --edges edges.csv --labels known.csv -k 10"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_listing_arguments(parser, default_k=Suggest().k)


def run(args: argparse.Namespace) -> None:
    engine, graph = open_graph(args)
    suggestions = engine.look_up(Suggest(args.k, args.kind, graph=graph))
    if args.json:
        print_json(suggestions)
    else:
        write_csv(args.out, ("vertex",), ([vertex] for vertex in suggestions.vertices))
