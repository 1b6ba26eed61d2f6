"""Run `spinestream` with a way to die, freeze or raise at a chosen step of the commit protocol.

Write "ACTION POINT", such as "kill before-head", to the file `ORDER_FILE` in the worker's folder.
When the worker gets to that point, it deletes the file and acts.

It also adds a line to `PATHS_FILE` each time that it takes a path which leaves no other trace.
"""

import os
import signal
import sys
from pathlib import Path

from faults import payments
from stream_app.cli.main import main
from stream_app.engine import Engine, interaction_runs
from stream_app.engine.graph_state import GraphState
from stream_app.events import Query
from stream_app.kafka.client.writer import Records, Writer
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.worker import applier, forking
from stream_app.kafka.worker.driver import InboxConsumer

ORDER_FILE = Path("fault")
PATHS_FILE = Path("paths")
COMPILED_RUNS = "compiled runs of payments"
BACKGROUND_CHECKPOINTS = "checkpoints beside the work"
# With this variable set, only a large state is saved in the background, as in a real worker.
USUAL_CHECKPOINTS = "FAULTS_USUAL_CHECKPOINTS"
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
_EVENTS_OF_A_PAYMENT = 3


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


def note(path: str) -> None:
    with PATHS_FILE.open("a") as file:
        print(path, file=file)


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
    apply_interactions = interaction_runs.apply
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

    def noted_interactions(state: GraphState, events: list, start: int) -> object:
        count, outputs = apply_interactions(state, events, start)
        if state.name == payments.GRAPH and count >= _EVENTS_OF_A_PAYMENT:
            note(COMPILED_RUNS)
        return count, outputs

    def faulty_fork(serialise: checkpoints.Serialiser) -> object:
        forked = fork(serialise)
        note(BACKGROUND_CHECKPOINTS)
        reach("after-fork")
        return forked

    Writer.write = faulty_write
    InboxConsumer.commit_done = faulty_commit
    Engine.apply = faulty_apply
    Engine.apply_run = faulty_apply_run
    interaction_runs.apply = noted_interactions
    forking._fork = faulty_fork
    checkpoints.CHUNK_BYTES = 2000  # so that every checkpoint has many
    if USUAL_CHECKPOINTS not in os.environ:
        applier.BACKGROUND_FROM_BYTES = 0  # so that small graphs take the path of large ones


if __name__ == "__main__":
    install()
    sys.exit(main())
