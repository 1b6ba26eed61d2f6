"""What ingress makes of input records that cannot go to the journal."""

import os
from types import SimpleNamespace

from stream_app.events import AbortUpdate, Defaults, GraphUpdate, encode
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.journal import unpack
from stream_app.kafka.worker.ingress import INPUT_BYTES, Ingress


def test_what_cannot_be_journalled_is_rejected_and_its_update_called_off():
    incompressible = [os.urandom(1000).hex() for _ in range(1000)]
    piece = encode(GraphUpdate(add_vertices=incompressible, more=True))
    oversized = b" " * (INPUT_BYTES + 1)
    records = [
        SimpleNamespace(topic="p.events", partition=0, offset=offset, timestamp=0, value=value)
        for offset, value in enumerate([piece, oversized])
    ]
    ingress = Ingress(Topics("p"), 1, Defaults(), sender=None, metrics=None, lost=None)
    journalled, rejected = ingress.route(records, topic_id=None)
    [(_, value)] = journalled["p.journal", 0]
    assert unpack(value, 0, 0).entries == [(0, 0, 0, AbortUpdate(more=True))]
    advice = [rejection.reason.split("; ")[1] for rejection in rejected]
    assert advice == [f"the limit is {INPUT_BYTES:,}", "send it in pieces"]
