"""Run the agents that answer queries from Kafka.

Start more workers with the same --prefix to share the graphs.

A worker keeps nothing on disk. SIGTERM or Ctrl-C saves its state and ends it.

The flags for learners, settings and limits set up new graphs. A worker names the graphs that differ
from them, and gives the command that changes those.
"""

import argparse
import logging
import os
import sys
from typing import NoReturn

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.learners import add_learner_arguments, overrides
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.records import add_source_arguments, mapping
from stream_app.cli.terminal import fail
from stream_app.cli.topics import add_partitions_argument
from stream_app.errors import SpinestreamError

EXAMPLE = "spinestream worker --broker 127.0.0.1:9092 --learner auto --learner spine"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=at_least(0, 65535),
        default=6066,
        metavar="N",
        help="for /healthz and /metrics (default: 6066)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="to listen on (default: 127.0.0.1); there is no login",
    )
    add_partitions_argument(parser)
    parser.add_argument(
        "--checkpoint-seconds",
        type=at_least(1),
        default=30,
        metavar="N",
        help="save changed state this often, or after a tenth of this in work (default: 30)",
    )
    parser.add_argument(
        "--session-seconds",
        type=at_least(1, 1800),
        default=10,
        metavar="N",
        help="others take over from a worker that is silent for so long (default: 10)",
    )
    parser.add_argument(
        "--memory-mb",
        type=at_least(1),
        metavar="N",
        help="for all of a worker's graphs together; "
        "each journal partition gets an equal share (default: no limit)",
    )
    parser.add_argument(
        "--stop-on-loss",
        action="store_true",
        help="exit, and not just warn, if input was deleted before it was read",
    )
    parser.add_argument(
        "--verbose", action="store_true", help="log what Faust and the Kafka client do too"
    )
    add_learner_arguments(parser)
    add_source_arguments(parser)
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> NoReturn:
    import asyncio

    from stream_app.kafka.client.topics import DEFAULT_PARTITIONS
    from stream_app.kafka.worker.agents import WorkerOptions
    from stream_app.kafka.worker.run import prepare, work

    cluster = connection(args)
    options = WorkerOptions(
        overrides(args).as_defaults(),
        args.checkpoint_seconds,
        args.session_seconds,
        args.stop_on_loss,
        args.memory_mb,
        mapping(args),
    )
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", level="INFO" if args.verbose else "CRITICAL"
    )
    logging.getLogger("stream_app").setLevel("INFO")
    partitions = asyncio.run(prepare(cluster, options, args.partitions or DEFAULT_PARTITIONS))
    status = 0
    try:
        # Not uvloop: it raises RuntimeError on a write to a lost broker, and that ends aiokafka's
        # background tasks.
        loop = asyncio.new_event_loop()
        loop.run_until_complete(work(cluster, options, partitions, args.host, args.port))
    except SpinestreamError as error:
        status = fail(str(error))
    except Exception:
        logging.getLogger(__name__).exception(
            "the worker failed; no input is lost, and a restart carries on"
        )
        status = 1
    sys.stderr.flush()
    os._exit(status)  # a thread may be in the middle of a long solve, whose result nobody needs now
