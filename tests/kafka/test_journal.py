import os
from types import SimpleNamespace

from stream_app.events import AbortUpdate, Defaults, GraphUpdate, Query, encode
from stream_app.kafka.journal import RECORD_BYTES, Marks, Record, pack, unpack
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.ingress import INPUT_BYTES, Ingress


def taken(marks, *places, partition=0):
    entries = [(offset, index, stamp, Query("a")) for offset, index, stamp in places]
    return [entry[:3] for entry in marks.fresh(Record(1, Defaults(), "in", partition, entries))]


def test_marks_drop_repeats_of_each_source_alone():
    marks = Marks()
    assert taken(marks, (0, 0, 50), (1, 0, 40)) == [(0, 0, 50), (1, 0, 40)]
    assert taken(marks, (0, 0, 50), (1, 0, 40), (1, 1, 40), (7, 0, 30)) == [(1, 1, 40), (7, 0, 30)]
    assert taken(marks, (0, 0, 50), partition=1) == [(0, 0, 50)]


def test_a_recreated_topic_is_told_by_its_timestamps_even_from_a_late_repeat_of_the_old_one():
    marks = Marks()
    taken(marks, (0, 0, 10), (9, 0, 11))
    assert taken(marks, (0, 0, 20), (1, 0, 21)) == [(0, 0, 20), (1, 0, 21)]
    assert taken(marks, (9, 0, 11)) == []
    assert taken(marks, (1, 0, 21), (2, 0, 21)) == [(2, 0, 21)]


def test_a_long_run_is_split_and_a_large_event_is_compressed():
    large = GraphUpdate(add_vertices=[f"vertex {k}" for k in range(100_000)])
    entries = [(k, 0, 0, Query("x" * 4000)) for k in range(500)] + [(500, 0, 0, large)]
    parts = list(pack(Record(1, Defaults(), "in", 0, entries)))
    assert max(map(len, parts)) < RECORD_BYTES + 100
    assert [entry for part in parts for entry in unpack(part, 0, 0).entries] == entries


def test_what_cannot_be_journalled_is_rejected_and_its_update_called_off():
    piece = GraphUpdate(add_vertices=[os.urandom(1000).hex() for _ in range(1000)], more=True)
    values = encode(piece), b" " * (INPUT_BYTES + 1)
    records = [
        SimpleNamespace(topic="p.events", partition=0, offset=k, timestamp=0, value=v) for k, v in enumerate(values)
    ]
    journalled, rejected = Ingress(Topics("p"), 1, Defaults(), None, None).route(records)
    [[(_, value)]] = journalled.values()
    assert unpack(value, 0, 0).entries == [(0, 0, 0, AbortUpdate(more=True))]
    assert [row.reason.split(";")[1] for row in rejected] == [f" the limit is {INPUT_BYTES:,}", " send it in pieces"]
