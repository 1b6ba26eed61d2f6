"""List a cluster's graphs, export them to a state file, or import those of one.

The file is the one that `replay --save-state` and `Predictor.save` write. No worker need be
running.
"""

import argparse
from collections.abc import Callable

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import fail, print_json, print_table, say
from stream_app.cli.topics import add_partitions_argument
from stream_app.errors import brief

EXAMPLE = "spinestream state export --broker 127.0.0.1:9092 --out graphs.state"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(
        name: str, action: Callable[[argparse.Namespace], int], example: str
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=action.__doc__,
            description=action.__doc__,
            epilog=f"example: spinestream state {name} --broker 127.0.0.1:9092 {example}",
        )
        command.set_defaults(action=action)
        add_broker_arguments(command)
        return command

    listing = add_command("list", _list, "--json")
    listing.add_argument("--json", action="store_true", help="print JSON")

    exporting = add_command("export", _export, "--out graphs.state")
    exporting.add_argument("--out", metavar="FILE", required=True, help="the state file to write")
    _add_graph_argument(exporting)

    importing = add_command("import", _import, "graphs.state")
    importing.add_argument("file", metavar="FILE", help="a state file")
    _add_graph_argument(importing)
    importing.add_argument(
        "--as", dest="new_name", metavar="NAME", help="the name for the one graph imported"
    )
    importing.add_argument(
        "--replace", action="store_true", help="overwrite a graph of the same name"
    )
    importing.add_argument(
        "--source-start",
        choices=("keep", "end", "beginning"),
        help="where the graphs go on in their source topics, in place of the file's positions; "
        "keep leaves this cluster's. A file of release 0.2.0 or earlier has none, and needs this",
    )
    add_partitions_argument(importing)


def _add_graph_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph",
        action="append",
        default=[],
        metavar="NAME",
        help="this graph alone; repeat it for others",
    )


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _list(args: argparse.Namespace) -> int:
    """Show each graph's size, and its journal partition."""
    import asyncio

    from stream_app.kafka.client.state_transfer import ListedGraph, list_graphs

    graphs = asyncio.run(list_graphs(connection(args)))
    if args.json:
        print_json([graph._asdict() for graph in graphs])
    elif graphs:
        rows = [(*cells, ",".join(learners)) for *cells, learners in graphs]
        print_table(ListedGraph._fields, rows)
    else:
        say("There are no graphs under this --prefix.")
    return 0


def _export(args: argparse.Namespace) -> int:
    """Write the graphs as they stand, with their learners and their source positions."""
    from stream_app.kafka.client.state_transfer import export_file

    result = export_file(connection(args), args.out, args.graph)
    say(f"Exported {_how_many(result.graphs)} to {args.out}")
    if result.placeholders:
        names = brief(", ".join(result.placeholders), 200)
        say(f"It also has the source positions of names that have no graph now: {names}")
    return 0


def _import(args: argparse.Namespace) -> int:
    """Give a state file's graphs to the workers, through the journal."""
    from stream_app.kafka.client.state_transfer import ImportOptions, import_file
    from stream_app.kafka.client.topics import Topics

    options = ImportOptions(
        graphs=args.graph,
        new_name=args.new_name,
        replace=args.replace,
        source_start=args.source_start,
        partitions=args.partitions,
    )
    result = import_file(connection(args), args.file, options, say)
    say(f"Imported {_how_many(result.imported)} into {Topics(args.prefix).journal}")
    if result.resumed_topics:
        topics = brief(", ".join(result.resumed_topics), 200)
        say(f"Reading goes on from the file's positions in {topics}")
    refusals = [
        f"graph {brief(name)} was not imported: {reason}"
        for name, reason in result.refusals.items()
    ]
    return fail("\n".join(refusals)) if refusals else 0


def _how_many(graphs: list[str]) -> str:
    return "1 graph" if len(graphs) == 1 else f"{len(graphs):,} graphs"
