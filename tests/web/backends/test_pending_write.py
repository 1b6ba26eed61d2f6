"""Matching a replica's results to the write that waits for them."""

import asyncio
import json

from stream_app.events import Rejected
from stream_app.web.backends.pending_write import PendingWrite
from stream_app.web.host.replica import RecordResult


def result(partition, offset, rejected_for=None):
    outputs = [Rejected(rejected_for, "elsewhere", "g")] if rejected_for else []
    return RecordResult("g", (partition, offset), outputs, applied=offset, changed_at=0.0)


def test_results_that_overtake_the_acknowledgement_are_told_from_those_of_others():
    async def reply_to_two_events_in_three_records():
        write = PendingWrite("g", event_count=2, event_indices=[0, 1, 1])
        early = [result(1, 5, "other partition"), result(0, 5), result(0, 6, "other client")]
        collecting = asyncio.create_task(write.collect(early))
        await asyncio.sleep(0)  # lets it run until it waits for the positions
        write.set_positions([(0, 5), (0, 7), (0, 8)])
        await collecting
        assert not write.reply.done()
        await write.collect([result(0, 7, "first piece"), result(0, 8, "last piece")])
        return write.reply.result()

    reply = asyncio.run(reply_to_two_events_in_three_records())
    assert reply.status == 422
    receipt = json.loads(reply.body)
    assert receipt["accepted"] == 1
    assert receipt["applied"] == 8
    [rejected] = receipt["rejected"]
    assert rejected["where"] == "index 1"
    assert rejected["reason"] == "first piece"
