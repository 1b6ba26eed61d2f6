"""Run `spinestream demo` through a broker and a worker of its own.

Other flags go to that command.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from local_kafka import VERSION, Broker, Unavailable
from local_worker import Worker

SPINESTREAM = [sys.executable, "-m", "stream_app"]
PREFIX = "demo"
# The user's settings for some other cluster must not reach these commands.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("SPINESTREAM_")}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def start(stack: ExitStack, command: list[str], **options: object) -> subprocess.Popen:
    """Start a command that ends with `stack`."""
    process = stack.enter_context(
        subprocess.Popen([*SPINESTREAM, *command], env=ENV, text=True, **options)
    )
    stack.callback(process.kill)
    return process


def run(web: int | None, demo_flags: list[str]) -> int:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spinestream-demo-")))
        say(f"Starting Apache Kafka {VERSION}")
        broker = stack.enter_context(Broker(folder / "kafka"))
        cluster = ["--broker", broker.address, "--prefix", PREFIX]
        say("Starting a worker")
        stack.enter_context(Worker(folder, *cluster, env=ENV)).ready()
        if web is not None:
            watch = start(
                stack,
                ["watch", *cluster, "--from", "start", "--web", str(web)],
                stdout=subprocess.PIPE,
            )
            page = watch.stdout.readline().strip()
            if not page:
                return watch.wait()
            say(f"The live page is at {page}")
        status = start(stack, ["demo", *cluster, *demo_flags]).wait()
        if web is None or status:
            return status
        say(f"\nKafka, the worker and {page} stay up until Ctrl-C. To feed them your own files:")
        program = Path(sys.executable).with_name("spinestream")
        say(f"  {program} send {' '.join(cluster)} --edges FILE --labels FILE")
        return watch.wait()


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/demo", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--kafka", action="store_true", help="needs Java 17 or later, and Maven the first time"
    )
    parser.add_argument(
        "--web",
        type=int,
        nargs="?",
        const=0,
        metavar="PORT",
        help="serve the live page, and stay up until Ctrl-C",
    )
    args, demo_flags = parser.parse_known_args()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        return run(args.web, demo_flags)
    except Unavailable as error:
        say(f"tools/demo: {error}")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
