"""Answer look-ups over HTTP and serve the page, from files, a state file or a cluster.

Labels in files are history, and a restart takes only the rows that are new in them.
The routes are described at /openapi.json.
"""

import argparse
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.dataset import dataset_files, has_files
from stream_app.cli.flags.learners import overrides
from stream_app.cli.flags.listing import add_starting_state_arguments
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.web import TOKEN, add_token_argument, send_hint, token
from stream_app.cli.terminal import TERMINAL
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH
from stream_app.inputs.files.output import refuse_overwrite

if TYPE_CHECKING:
    from stream_app.state.server_inputs import ServerInputs
    from stream_app.web.access import Access
    from stream_app.web.backends.local import StatePaths

EXAMPLE = "spinestream serve --edges edges.csv --labels known.csv --positive fraud --port 8080"

_FIRST_EVENTS = (
    '[{"type":"graph_update","add_edges":[["a","b"]]},{"type":"label","vertex":"a","label":"x"}]'
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=at_least(0, 65535),
        default=8080,
        metavar="N",
        help="0 takes a free port (default: 8080)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=f"to listen on; any but loopback needs {TOKEN}",
    )
    add_token_argument(parser)
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name by which clients call this server",
    )
    writes = parser.add_mutually_exclusive_group()
    writes.add_argument(
        "--allow-verdicts",
        action="store_true",
        help="take labels for vertices that exist, and no other event",
    )
    writes.add_argument(
        "--allow-writes", action="store_true", help="take events at POST /graphs/G/events"
    )
    parser.add_argument(
        "--save-state",
        metavar="FILE",
        help="without a broker: keep the writes here, and go on from here next time (default: "
        "the --load-state file)",
    )
    parser.add_argument(
        "--graph",
        action="append",
        default=[],
        metavar="NAME",
        help="with --broker, hold only this graph (repeatable); with files, their graph's name",
    )
    add_starting_state_arguments(parser)
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    from stream_app.web.access import Access
    from stream_app.web.serve import serve_files, serve_replica

    allowed_hosts = frozenset(name.lower() for name in args.allow_host)
    access = Access(
        args.host, args.port, allowed_hosts, token(args), verdicts_only=args.allow_verdicts
    )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level="CRITICAL")
    logging.getLogger("stream_app").setLevel("INFO")
    if args.broker:
        _refuse_local_flags(args)
        cluster = connection(args)
        hint = send_hint(args)
        writable = args.allow_writes or args.allow_verdicts
        serve_replica(cluster, args.graph, access, _print_url, hint, writable=writable)
    else:
        paths = state_paths(args)
        serve_files(server_inputs(args), paths, access, _print_url, _curl_hint(args, access))


def server_inputs(args: argparse.Namespace) -> "ServerInputs":
    """The input files and the settings that the flags give."""
    from stream_app.state.server_inputs import ServerInputs

    if len(args.graph) > 1:
        raise InputError("without --broker, --graph names the one graph in the files")
    graph = args.graph[0] if args.graph else DEFAULT_GRAPH
    return ServerInputs(graph, dataset_files(args), overrides(args), TERMINAL)


def state_paths(args: argparse.Namespace) -> "StatePaths":
    """The state file to start from, and the one that keeps the writes."""
    from stream_app.web.backends.local import StatePaths

    load = Path(args.load_state) if args.load_state else None
    if args.allow_writes or args.allow_verdicts:
        flag = "--allow-writes" if args.allow_writes else "--allow-verdicts"
        save = Path(args.save_state) if args.save_state else load
        if save is None:
            raise InputError(
                f"{flag} needs --save-state FILE, in which the writes will outlast this server"
            )
        refuse_overwrite(args.save_state, args.edges, args.points, args.labels, args.features)
        return StatePaths(load, save)
    if args.save_state:
        raise InputError(
            "--save-state keeps what is written, so it needs --allow-writes or --allow-verdicts"
        )
    if load is None and not has_files(args):
        raise InputError(
            "give a graph file, --load-state FILE or --broker; or --allow-writes to start empty"
        )
    return StatePaths(load)


def _refuse_local_flags(args: argparse.Namespace) -> None:
    has_state_file = args.load_state or args.save_state
    has_settings = overrides(args).settings or args.learner or args.limit
    if has_files(args) or has_state_file or has_settings:
        raise InputError(
            "a replica takes its graphs, learners and settings from the cluster; "
            "leave those flags out"
        )


def _curl_hint(args: argparse.Namespace, access: "Access") -> str | None:
    """A command that makes a first graph on this server, if one would work as it stands."""
    if not args.allow_writes or access.port == 0 or access.token is not None:
        return None
    url = f"http://localhost:{access.port}/graphs/hello/events"
    return f"curl -d {shlex.quote(_FIRST_EVENTS)} {url}"


def _print_url(url: str) -> None:
    print(url, flush=True)
