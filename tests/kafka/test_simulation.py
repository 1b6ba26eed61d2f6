"""The commit protocol holds under simulated faults, and the simulation notices a broken step."""

import asyncio

import pytest

from simulation.owners import JournalOwner
from simulation.rounds import Broken, run_round
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.journal import HighWaterMarks
from stream_app.kafka.worker.applier import Applier
from stream_app.kafka.worker.inbox import Inbox


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))]
)
def test_nothing_is_lost_doubled_or_different(seed):
    assert {"crash", "zombie", "retry"} <= run_round(seed).keys()


def commit_before_the_journal_has_the_events(monkeypatch):
    take = Inbox.take

    def hasty(inbox, *most):
        records = take(inbox, *most)
        if records:
            inbox.done = records[-1].offset + 1
        return records

    monkeypatch.setattr(Inbox, "take", hasty)


def keep_events_that_were_journalled_twice(monkeypatch):
    monkeypatch.setattr(HighWaterMarks, "fresh", lambda _, record: record.entries)


def checkpoint_before_kafka_has_the_outputs(monkeypatch):
    publish = Applier._publish
    sending = []

    async def hasty(applier, outputs):
        sending.append(asyncio.create_task(publish(applier, outputs)))

    monkeypatch.setattr(Applier, "_publish", hasty)


def go_on_before_the_state_is_copied(monkeypatch):
    in_child = JournalOwner._in_child

    async def hasty(owner, serialise, on_forked):
        on_forked()
        await asyncio.sleep(0.05)
        return await in_child(owner, serialise, on_forked)

    monkeypatch.setattr(JournalOwner, "_in_child", hasty)


def delete_the_old_chunks_before_the_new_head_is_stored(monkeypatch):
    put = Checkpoints._put

    async def hasty(checkpoints, records):
        if not any(key.endswith(b"head") for key in records):
            await checkpoints._delete(
                {key for key in checkpoints._known if not key.endswith(b"head")}
            )
        await put(checkpoints, records)

    monkeypatch.setattr(Checkpoints, "_put", hasty)


@pytest.mark.slow
@pytest.mark.parametrize(
    "breaking",
    [
        commit_before_the_journal_has_the_events,
        keep_events_that_were_journalled_twice,
        checkpoint_before_kafka_has_the_outputs,
        go_on_before_the_state_is_copied,
        delete_the_old_chunks_before_the_new_head_is_stored,
    ],
)
def test_a_broken_step_is_caught(breaking, monkeypatch):
    breaking(monkeypatch)
    with pytest.raises(Broken):
        for seed in range(8):
            run_round(seed)
