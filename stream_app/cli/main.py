"""Parse the command line, run one command, and turn its failure into a message and an exit status."""

import argparse
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from stream_app import cli
from stream_app.cli.terminal import fail, say
from stream_app.errors import SpinestreamError
from stream_app.graph.compiling import when_compiling_begins

# A command is a module of this package with a docstring, an EXAMPLE, add_arguments(parser) and run(args).
_GRAPH = "graph_"  # how the modules of `spinestream graph` begin


def main(argv: Sequence[str] | None = None) -> int:
    """Run `spinestream`."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    args = _parser().parse_args(argv)
    if sys.stderr.isatty():
        when_compiling_begins(lambda: say("compiling its loops; this happens once, and takes some seconds"))
    try:
        status = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        return 128 + signal.SIGPIPE
    except SpinestreamError as error:
        return fail(str(error))
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return status or 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spinestream",
        description="Predict the labels of a graph's vertices as queries, labels and graph changes stream in.",
        epilog="example: spinestream demo",
    )
    parser.add_argument("--version", action="version", version=f"spinestream {version('spinestream')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = [module.name for module in pkgutil.iter_modules(cli.__path__)]
    _add_commands(commands, [name for name in modules if not name.startswith(_GRAPH)])
    about = "Inspect a graph, or build, cluster and compare graphs from points."
    graph = commands.add_parser(
        "graph", help=about, description=about, epilog="example: spinestream graph inspect edges.csv"
    )
    graph_commands = graph.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_commands(graph_commands, [name for name in modules if name.startswith(_GRAPH)])
    return parser


def _add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]", names: Sequence[str]) -> None:
    for name in names:
        module = import_module(f"stream_app.cli.{name}")
        if not hasattr(module, "EXAMPLE"):
            continue
        about = module.__doc__ or ""
        parser = commands.add_parser(
            name.removeprefix(_GRAPH),
            help=about.partition("\n")[0],
            description=about,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(parser)
        parser.set_defaults(run=module.run)
