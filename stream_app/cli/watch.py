"""Follow predictions and mistake counts as workers publish them.

Shows a live table in a terminal, writes JSON Lines to a pipe, or serves a page with --web.
"""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.web import TOKEN, add_token_argument, send_hint, token
from stream_app.cli.terminal import say
from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.web.access import Access

EXAMPLE = "spinestream watch --broker 127.0.0.1:9092 --web 8080"

_RECORDS_BACK = {"start": None, "recent": 1000, "now": 0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph", action="append", metavar="NAME", help="show only this graph (repeatable)"
    )
    parser.add_argument(
        "--from",
        dest="start",
        choices=_RECORDS_BACK,
        default="recent",
        help="where to begin; recent, the default, is the last 1,000 records of each partition",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--once", action="store_true", help="show what the topics hold now, and exit")
    mode.add_argument(
        "--web", type=int, metavar="PORT", help="serve a read-only page; 0 takes a free port"
    )
    parser.add_argument(
        "--web-host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=f"to serve it on (default: %(default)s); any but loopback needs {TOKEN}",
    )
    add_token_argument(parser)
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.web.watch import WatchOptions, watch

    options = WatchOptions(
        graphs=args.graph or (),
        records_back=_RECORDS_BACK[args.start],
        once=args.once,
        page=_page_access(args),
        hint=send_hint(args),
    )
    watch(connection(args), options, say)


def _page_access(args: argparse.Namespace) -> "Access | None":
    from stream_app.web.access import Access

    if args.web is None:
        return None
    if not 0 <= args.web <= 65535:
        raise InputError(f"--web {args.web} is not a port; give a number from 0 to 65535")
    return Access(
        args.web_host, args.web, token=token(args), host_flag="--web-host", port_flag="--web"
    )
