"""Answer look-ups over HTTP, and serve the page: from files or a state file, or as a replica of a cluster.

Labels in files are history. The routes are described at /openapi.json.
"""

import argparse
import logging
import os
import shlex
from collections.abc import Callable
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection, secret_in
from stream_app.cli.history import add_history_arguments, has_files, learn_files, set_up
from stream_app.cli.settings import at_least, has_settings
from stream_app.cli.terminal import say
from stream_app.cli.watch import send_hint
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, Output
from stream_app.formats.output import refuse_overwrite

if TYPE_CHECKING:
    from stream_app.engine import Engine
    from stream_app.monitor.listener import Access

EXAMPLE = "spinestream serve --edges edges.csv --labels known.csv --positive fraud --port 8080"

TOKEN = "SPINESTREAM_TOKEN"
_SHORTEST_TOKEN = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=at_least(0, 65535), default=8080, metavar="N", help="0 takes a free port (default: 8080)"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help=f"to listen on; any but loopback needs {TOKEN}"
    )
    parser.add_argument("--token-file", metavar="FILE", help=f"read the token from here, and not from {TOKEN}")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a name by which clients call this server"
    )
    parser.add_argument("--allow-writes", action="store_true", help="take events at POST /graphs/G/events")
    parser.add_argument(
        "--save-state",
        metavar="FILE",
        help="without a broker: keep the writes here, and go on from here next time (default: the --load-state file)",
    )
    parser.add_argument(
        "--graph",
        action="append",
        default=[],
        metavar="NAME",
        help="with --broker, hold only this graph (repeatable); with files, their graph's name",
    )
    add_history_arguments(parser)
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    from stream_app.serving.run import serve

    access = _access(args)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level="CRITICAL")
    logging.getLogger("stream_app").setLevel("INFO")
    announce = partial(print, flush=True)
    if args.broker:
        from stream_app.serving.replicated import HeldAsReplica, Replicated

        if has_files(args) or has_settings(args) or args.load_state or args.save_state or args.learner or args.limit:
            raise InputError(
                "a replica takes its graphs, learners and settings from the cluster; leave those flags out"
            )
        cluster, graphs = connection(args), args.graph
        replicated = partial(Replicated, connection=cluster, graphs=graphs, writable=args.allow_writes)
        serve(partial(HeldAsReplica, graphs=graphs), replicated, access, announce, send_hint(args))
        return
    from stream_app.serving.local import Files, HeldLocally, Local

    files = Files(args.load_state and Path(args.load_state), _kept(args))
    name = Path(args.save_state or args.load_state).name if files != (None, None) else "files"
    hold = partial(HeldLocally, begin=partial(_begin, args))
    serve(hold, partial(Local, name=name, files=files), access, announce, _hint(args))


def _access(args: argparse.Namespace) -> "Access":
    from stream_app.monitor.listener import Access

    token = (secret_in(args.token_file) if args.token_file else os.environ.get(TOKEN, "")).strip()
    if (token or args.token_file) and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise InputError(
            f"the token must be {_SHORTEST_TOKEN} or more ASCII characters; `openssl rand -hex 16` makes one"
        )
    if not (token or _is_loopback(args.host)):
        raise InputError(f"--host {args.host} can be reached from other machines; set {TOKEN} or pass --token-file")
    return Access(args.host, args.port, frozenset(name.lower() for name in args.allow_host), token or None)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _kept(args: argparse.Namespace) -> Path | None:
    """The state file that keeps the writes."""
    if len(args.graph) > 1:
        raise InputError("without --broker, --graph names the one graph in the files")
    if not args.allow_writes:
        if args.save_state:
            raise InputError("--save-state keeps what is written, so it needs --allow-writes")
        if not (has_files(args) or args.load_state):
            raise InputError("give a graph file, --load-state FILE or --broker; or --allow-writes to start empty")
        return None
    if not (args.save_state or args.load_state):
        raise InputError("--allow-writes needs --save-state FILE, in which the writes will outlast this server")
    refuse_overwrite(args.save_state, args.edges, args.points, args.labels, args.features)
    return Path(args.save_state or args.load_state)


def _begin(
    args: argparse.Namespace, engine: "Engine", restored: bool, resumed: bool, emit: Callable[[Output], None]
) -> None:
    graph = args.graph[0] if args.graph else DEFAULT_GRAPH
    engine.upgrade()
    set_up(engine, args, restored, graph)
    if not resumed:
        learn_files(engine, args, graph, emit)
    elif has_files(args):
        say(f"going on from {args.save_state}, so the other files are not read again")


def _hint(args: argparse.Namespace) -> str | None:
    events = '[{"type":"graph_update","add_edges":[["a","b"]]},{"type":"label","vertex":"a","label":"x"}]'
    if args.allow_writes and args.port and not (args.token_file or os.environ.get(TOKEN)):
        return f"curl -d {shlex.quote(events)} http://localhost:{args.port}/graphs/hello/events"
    return None
