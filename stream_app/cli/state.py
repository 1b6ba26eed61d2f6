"""List a cluster's graphs, export them to a state file, or import those of one.

The file is the one that `replay --save-state` and `Predictor.save` write. No worker need be running.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import fail, print_json, print_table, say
from stream_app.cli.topics import add_partitions_argument
from stream_app.errors import InputError, SnapshotError, brief
from stream_app.events import Restore
from stream_app.events.values import as_text
from stream_app.formats.output import atomic

EXAMPLE = "spinestream state export --broker 127.0.0.1:9092 --out graphs.state"

_COLUMNS = "graph", "partition", "vertices", "edges", "trials", "applied", "learners"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def action(name: str, work: Callable[[argparse.Namespace], int], example: str) -> argparse.ArgumentParser:
        epilog = f"example: spinestream state {name} --broker 127.0.0.1:9092 {example}"
        made = actions.add_parser(name, help=work.__doc__, description=work.__doc__, epilog=epilog)
        made.set_defaults(action=work)
        add_broker_arguments(made)
        return made

    action("list", _list, "--json").add_argument("--json", action="store_true", help="print JSON")
    out, into = action("export", _export, "--out graphs.state"), action("import", _import, "graphs.state")
    out.add_argument("--out", metavar="FILE", required=True, help="the state file to write")
    into.add_argument("file", metavar="FILE", help="a state file")
    for each in (out, into):
        each.add_argument(
            "--graph", action="append", default=[], metavar="NAME", help="this graph alone; repeat it for others"
        )
    into.add_argument("--as", dest="new_name", metavar="NAME", help="the name for the one graph imported")
    into.add_argument("--replace", action="store_true", help="overwrite a graph of the same name")
    add_partitions_argument(into)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _list(args: argparse.Namespace) -> int:
    """Show each graph's size, and its journal partition."""
    import asyncio

    from stream_app.kafka.transfer import partitions

    async def rows() -> list[list[Any]]:
        found = []
        async for state in partitions(connection(args)):
            for name in state.engine.graphs:
                counts = state.engine.counts(name)
                sizes = [getattr(counts[0], column) for column in _COLUMNS[2:-1]]
                found.append([name, state.number, *sizes, [each.learner for each in counts]])
        return sorted(found)

    found = asyncio.run(rows())
    if args.json:
        print_json([dict(zip(_COLUMNS, row, strict=True)) for row in found])
    elif found:
        print_table(_COLUMNS, [(*row[:-1], ",".join(row[-1])) for row in found])
    else:
        say("There are no graphs under this --prefix.")
    return 0


def _export(args: argparse.Namespace) -> int:
    """Write the graphs as they stand, with all that their learners know."""
    import asyncio

    from stream_app.engine import snapshot
    from stream_app.kafka.transfer import export_graphs

    with atomic(args.out) as out:
        engine = asyncio.run(export_graphs(connection(args), args.graph))
        out.write(snapshot.dump(engine))
    say(f"Exported {_graphs(len(engine.graphs))} to {args.out}")
    return 0


def _import(args: argparse.Namespace) -> int:
    """Give a state file's graphs to the workers, through the journal."""
    import asyncio

    from stream_app.kafka.topics import DEFAULT_PARTITIONS, Topics, survey
    from stream_app.kafka.transfer import import_graphs

    graphs, cluster = _wanted(args), connection(args)
    topics = Topics(cluster.prefix)
    if not asyncio.run(survey(cluster, [topics.journal], create=False)):
        asyncio.run(survey(cluster, topics.settings, create=True, partitions=args.partitions or DEFAULT_PARTITIONS))
        say("Created the topics. No worker has run with this --prefix yet; the graphs wait for one.")
    verdicts = asyncio.run(import_graphs(cluster, graphs))
    refused = [f"graph {brief(name)} was not imported: {reason}" for name, reason in verdicts.items() if reason]
    say(f"Imported {_graphs(len(verdicts) - len(refused))} into {topics.journal}")
    return fail("\n".join(refused)) if refused else 0


def _wanted(args: argparse.Namespace) -> list[Restore]:
    """The events that bring the file's graphs. The loaded file is let go, since the import loads them again."""
    from stream_app.engine import snapshot

    try:
        engine = snapshot.load(Path(args.file).read_bytes())
    except SnapshotError as error:
        raise SnapshotError(f"{args.file}: {error}") from error
    names = _names(args, list(engine.graphs))
    return [Restore(state=snapshot.dump(engine, [old]), replace=args.replace, graph=new) for old, new in names.items()]


def _names(args: argparse.Namespace, held: list[str]) -> dict[str, str]:
    """The file's graphs that are wanted, each with its name in the cluster."""
    if not held:
        raise InputError(f"{args.file} holds no graph")
    if absent := [name for name in args.graph if name not in held]:
        raise InputError(f"{args.file} has no graph named {brief(absent[0])}; it has {brief(', '.join(held), 200)}")
    names = {name: name for name in args.graph or held}
    if args.new_name is None:
        return names
    if len(names) > 1:
        raise InputError(f"--as names one graph, and there are {len(names):,}; choose one with --graph")
    return dict.fromkeys(names, as_text(args.new_name, "--as"))


def _graphs(count: int) -> str:
    return f"{count:,} graph{'s' * (count != 1)}"
