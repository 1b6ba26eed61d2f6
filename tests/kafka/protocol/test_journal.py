"""Journal records fit in Kafka, and the high-water marks drop exactly the repeats."""

from stream_app.events import Defaults, GraphUpdate, Query
from stream_app.kafka.protocol.journal import (
    RECORD_BYTES,
    EventsRecord,
    HighWaterMarks,
    pack,
    unpack,
)


def taken(marks, *places, partition=0, topic_id=None):
    """Offer entries, each as (offset, index, timestamp), and return those that are not repeats."""
    entries = [(offset, index, stamp, Query("a")) for offset, index, stamp in places]
    record = EventsRecord(1, Defaults(), "in", partition, entries, topic_id=topic_id)
    return [(offset, index, stamp) for offset, index, stamp, _ in marks.fresh(record)]


def test_marks_drop_repeats_of_each_source_alone():
    marks = HighWaterMarks()
    assert taken(marks, (0, 0, 50), (1, 0, 40)) == [(0, 0, 50), (1, 0, 40)]
    assert taken(marks, (0, 0, 50), (1, 0, 40), (1, 1, 40), (7, 0, 30)) == [(1, 1, 40), (7, 0, 30)]
    assert taken(marks, (0, 0, 50), partition=1) == [(0, 0, 50)]


def test_a_new_topic_is_taken_whole_and_a_late_repeat_of_the_old_one_is_not():
    marks = HighWaterMarks()
    places = [(0, 0, 10), (1, 0, 10)]
    for topic_id in ("old", "new", "newer"):
        assert taken(marks, *places, topic_id=topic_id) == places
    for topic_id in ("old", "new", "newer"):
        assert taken(marks, *places, topic_id=topic_id) == []


def test_marks_without_an_id_are_those_of_the_first_id():
    marks = HighWaterMarks()
    taken(marks, (0, 0, 10))
    assert taken(marks, (0, 0, 10), (1, 0, 10), topic_id="old") == [(1, 0, 10)]
    assert taken(marks, (0, 0, 10), topic_id="new") == [(0, 0, 10)]
    # From an evicted worker of an earlier release.
    assert taken(marks, (0, 0, 10), (1, 0, 10)) == []


def test_offsets_used_again_under_no_new_id_are_told_by_their_timestamps():
    marks = HighWaterMarks()
    taken(marks, (0, 0, 10), (9, 0, 11))
    assert taken(marks, (0, 0, 20), (1, 0, 21)) == [(0, 0, 20), (1, 0, 21)]
    assert taken(marks, (9, 0, 11)) == []
    assert taken(marks, (1, 0, 21), (2, 0, 21)) == [(2, 0, 21)]


def test_a_long_run_is_split_and_a_large_event_is_compressed():
    large = GraphUpdate(add_vertices=[f"vertex {k}" for k in range(100_000)])
    entries = [(k, 0, 0, Query("x" * 4000)) for k in range(500)] + [(500, 0, 0, large)]
    parts = list(pack(EventsRecord(1, Defaults(), "in", 0, entries)))
    assert max(map(len, parts)) < RECORD_BYTES + 100
    assert [entry for part in parts for entry in unpack(part, 0, 0).entries] == entries
