"""Parse the command line, run one command, and turn its failure into an exit status."""

import argparse
import atexit
import gc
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

_GRAPH_PREFIX = "graph_"  # of the modules of the commands under `spinestream graph`
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run `spinestream`, and return its exit status."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    if argv is None:  # the process is ours
        _tune_memory()
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()  # also after an error, and after --help, which leaves by SystemExit
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        status = fail(f"cannot write the output: {error.strerror}")
        _discard_output()
        return status


def _tune_memory() -> None:
    """Choose for the whole process how memory is taken and freed."""
    # Arrow's own allocator spends more time in the kernel while a large file is read.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # The libraries' objects live as long as the process, so visiting them is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _run(argv: Sequence[str] | None) -> int:
    args = _parser().parse_args(argv)
    if sys.stderr.isatty():
        when_compiling_begins(
            lambda: say("compiling its loops; this happens once, and takes some seconds")
        )
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        raise  # the reader has left, which is no error to report
    except SpinestreamError as error:
        return fail(str(error))
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _discard_output() -> None:
    """Drop what could not be written, or Python tries again at exit and complains."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spinestream",
        description="Predict the labels of a graph's vertices as queries, "
        "labels and graph changes stream in.",
        epilog="example: spinestream demo",
    )
    parser.add_argument(
        "--version", action="version", version=f"spinestream {version('spinestream')}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = [module.name for module in pkgutil.iter_modules(cli.__path__)]
    _add_commands(commands, [name for name in modules if not name.startswith(_GRAPH_PREFIX)])
    about = "Inspect a graph, or build, cluster and compare graphs from points."
    graph = commands.add_parser(
        "graph",
        help=about,
        description=about,
        epilog="example: spinestream graph inspect edges.csv",
    )
    graph_commands = graph.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_commands(graph_commands, [name for name in modules if name.startswith(_GRAPH_PREFIX)])
    return parser


def _add_commands(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", names: Sequence[str]
) -> None:
    for name in names:
        module = import_module(f"stream_app.cli.{name}")
        if not hasattr(module, "EXAMPLE"):
            continue  # it is no command
        description = module.__doc__ or ""
        first_paragraph = description.partition("\n\n")[0]
        parser = commands.add_parser(
            name.removeprefix(_GRAPH_PREFIX),
            help=" ".join(first_paragraph.split()),
            description=description,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(parser)
        parser.set_defaults(run=module.run)
