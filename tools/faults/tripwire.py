"""Run `spinestream` with a way to die, freeze or raise at a chosen step of the commit protocol.

Write "ACTION POINT" to a file named `trip` in the worker's folder. The worker deletes the file when it gets there.
"""

import os
import signal
import sys
from pathlib import Path

from stream_app.cli.main import main
from stream_app.engine import Engine
from stream_app.events import Query
from stream_app.kafka import checkpoints
from stream_app.kafka.worker.driver import InboxConsumer
from stream_app.kafka.writer import Records, Writer

TRIP = Path("trip")
POISON = "poison"  # the engine always fails on a query about this vertex
POINTS = [f"{when}-{step}" for step in ("journal", "outputs", "chunks", "head") for when in ("before", "after")]
POINTS += ["amid-outputs", "amid-chunks", "after-deletions", "before-commit"]


def passing(point: str) -> None:
    try:
        order = TRIP.read_text().split()
        if order[1:] != [point]:
            return
        TRIP.unlink()
    except FileNotFoundError:  # there is no order, or another thread took it
        return
    if order[0] == "raise":
        raise RuntimeError("a fault was injected")
    os.kill(os.getpid(), signal.SIGKILL if order[0] == "kill" else signal.SIGSTOP)


def step_of(topic: str, records: Records) -> str:
    if topic.endswith("changelog"):
        key, value = records[0]
        return "deletions" if value is None else "head" if key.endswith(b"head") else "chunks"
    return "journal" if topic.endswith("journal") else "outputs"


def install() -> None:
    write, commit, apply = Writer.write, InboxConsumer.commit_done, Engine.apply

    async def tripping_write(self: Writer, topic: str, partition: int, records: Records) -> list[int]:
        offsets = []
        if records:
            step, half = step_of(topic, records), len(records) // 2
            passing(f"before-{step}")
            if half and TRIP.exists():
                offsets += await write(self, topic, partition, records[:half])
                passing(f"amid-{step}")
                records = records[half:]
            offsets += await write(self, topic, partition, records)
            passing(f"after-{step}")
        return offsets

    async def tripping_commit(self: InboxConsumer) -> None:
        passing("before-commit")
        await commit(self)

    def tripping_apply(self: Engine, event: object) -> object:
        outputs = apply(self, event)  # so that the state is already changed when it fails
        if type(event) is Query:
            if event.vertex == POISON:
                raise RuntimeError("a fault was injected")
            if event.vertex == "v1":
                passing("applying")
        return outputs

    def tripping_run(self: Engine, events: list, *rest: object) -> object:
        taken, outputs = apply_run(self, events, *rest)
        if taken:
            passing("applying")
        return taken, outputs

    apply_run, Engine.apply_run = Engine.apply_run, tripping_run
    Writer.write, InboxConsumer.commit_done, Engine.apply = tripping_write, tripping_commit, tripping_apply
    checkpoints.CHUNK_BYTES = 2000  # so that every checkpoint has many


if __name__ == "__main__":
    install()
    sys.exit(main())
