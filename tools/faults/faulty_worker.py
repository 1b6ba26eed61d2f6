"""Run `spinestream` with a way to die, freeze or raise at a chosen step of the commit protocol.

Write "ACTION POINT", such as "kill before-head", to the file `ORDER_FILE` in the worker's folder.
When the worker gets to that point, it deletes the file and acts.
"""

import os
import signal
import sys
from pathlib import Path

from stream_app.cli.main import main
from stream_app.engine import Engine
from stream_app.events import Query
from stream_app.kafka.client.writer import Records, Writer
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.worker import applier, forking
from stream_app.kafka.worker.driver import InboxConsumer

ORDER_FILE = Path("fault")
POISON = "poison"  # the engine always fails on a query about this vertex
POINTS = [
    "before-journal",
    "after-journal",
    "before-outputs",
    "after-outputs",
    "after-fork",
    "before-chunks",
    "after-chunks",
    "before-head",
    "after-head",
    "amid-outputs",
    "amid-chunks",
    "after-deletions",
    "before-commit",
]


def reach(point: str) -> None:
    """Carry out the order, if there is one for this point."""
    try:
        action, _, ordered_point = ORDER_FILE.read_text().partition(" ")
        if ordered_point != point:
            return
        ORDER_FILE.unlink()
    except FileNotFoundError:  # there is no order, or another thread took it
        return
    if action == "raise":
        raise RuntimeError("a fault was injected")
    os.kill(os.getpid(), signal.SIGKILL if action == "kill" else signal.SIGSTOP)


def step_of(topic: str, records: Records) -> str:
    """The step of the protocol that a write belongs to."""
    if topic.endswith("journal"):
        return "journal"
    if not topic.endswith("changelog"):
        return "outputs"
    key, value = records[0]
    if value is None:
        return "deletions"
    return "head" if key.endswith(b"head") else "chunks"


def install() -> None:
    """Wrap the methods that write, commit and apply, so that each reports the points it reaches."""
    write = Writer.write
    commit = InboxConsumer.commit_done
    apply = Engine.apply
    apply_run = Engine.apply_run
    fork = forking._fork

    async def faulty_write(self: Writer, topic: str, partition: int, records: Records) -> list[int]:
        if not records:
            return []
        offsets = []
        step = step_of(topic, records)
        half = len(records) // 2
        reach(f"before-{step}")
        if half and ORDER_FILE.exists():
            offsets += await write(self, topic, partition, records[:half])
            reach(f"amid-{step}")
            records = records[half:]
        offsets += await write(self, topic, partition, records)
        reach(f"after-{step}")
        return offsets

    async def faulty_commit(self: InboxConsumer) -> None:
        reach("before-commit")
        await commit(self)

    def faulty_apply(self: Engine, event: object) -> object:
        outputs = apply(self, event)  # so that the state is already changed when it fails
        if type(event) is Query:
            if event.vertex == POISON:
                raise RuntimeError("a fault was injected")
            if event.vertex == "v1":
                reach("applying")
        return outputs

    def faulty_apply_run(self: Engine, events: list, *rest: object) -> object:
        count, outputs = apply_run(self, events, *rest)
        if count:
            reach("applying")
        return count, outputs

    def faulty_fork(serialise: checkpoints.Serialiser) -> object:
        forked = fork(serialise)
        reach("after-fork")
        return forked

    Writer.write = faulty_write
    InboxConsumer.commit_done = faulty_commit
    Engine.apply = faulty_apply
    Engine.apply_run = faulty_apply_run
    forking._fork = faulty_fork
    checkpoints.CHUNK_BYTES = 2000  # so that every checkpoint has many
    applier.BACKGROUND_FROM_BYTES = 0  # so that small graphs take the path of large ones


if __name__ == "__main__":
    install()
    sys.exit(main())
