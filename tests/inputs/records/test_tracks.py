"""The worker's way through source topics, without a broker."""

import json
import random

import pytest
from aiokafka import ConsumerRecord, TopicPartition
from msgspec.structs import replace

from mappings import CHARGEBACKS, PAYMENTS, START, chargeback, payment
from stream_app.events import Defaults, Label, Query
from stream_app.inputs.records.files import outcomes
from stream_app.inputs.records.mapper import Mapper
from stream_app.kafka.protocol.journal import HighWaterMarks, pack, unpack
from stream_app.kafka.protocol.loss import Loss
from stream_app.kafka.protocol.positions import Position
from stream_app.kafka.protocol.source_cursor import Rewritten, SourceCursor, take
from stream_app.kafka.worker.ordering_warning import OrderingWarning


def stored(topic, partition, offset, value, stamp=1):
    return ConsumerRecord(
        topic, partition, offset, stamp, 0, None, json.dumps(value).encode(), None, 0, 0, ()
    )


class Reader:
    """One worker's reading of `log`, which has the values of each topic and partition, from where
    `marks` are.
    """

    def __init__(self, mapping, log, marks, graph="accounts"):
        self.log = log
        sources = mapping.by_graph()[graph]
        positions = marks.positions.of(graph)
        self.tracks = [
            SourceCursor(
                TopicPartition(*at),
                Mapper(sources[at[0]]),
                positions.get(at, Position(graph, 0)),
                len(log[at]),
                False,
            )
            for at in log
        ]

    def step(self, draw):
        """Fetch a little of one partition, and return the journal records that can be written."""
        track = draw.choice(self.tracks)
        for offset, value in list(enumerate(self.log[track.partition]))[track.position.until :][
            : draw.randint(1, 9)
        ]:
            track.add(stored(*track.partition, offset, value))
        return [
            value for record in take(self.tracks, 1, Defaults()).records for value in pack(record)
        ]

    @property
    def done(self):
        return not any(track.behind or track.waiting for track in self.tracks)


def applied(marks, values):
    return [entry[3] for value in values for entry in marks.fresh(unpack(value, 0, 0))]


def test_a_backlog_is_merged_as_its_files_are_however_it_is_fetched(mapping, tmp_path):
    loaded = mapping(PAYMENTS + CHARGEBACKS)
    draw = random.Random(0)
    late = [
        payment(k, created_at=START + 10 * draw.randint(k - 5, k), amount=k % 9 or "none")
        for k in range(90)
    ]
    log = {("payments", k): late[k::3] for k in range(3)} | {
        ("chargebacks", 0): [*map(chargeback, range(0, 90, 2))]
    }
    for (topic, partition), values in log.items():
        with (tmp_path / topic).open("a") as file:
            for offset, value in enumerate(values):
                place = {"partition": partition, "offset": offset, "tstype": "create", "ts": 1}
                print(json.dumps(place | {"payload": json.dumps(value)}), file=file)
    files = [(topic, topic) for topic in ("chargebacks", "payments")]
    expected = [
        event for outcome in outcomes(loaded, files, print) for event in outcome.mapped.events
    ]
    assert len(expected) == 80 * 3 + 30
    for _ in range(20):
        marks = HighWaterMarks()
        events = []
        reader = Reader(loaded, log, marks)
        while not reader.done:
            events += applied(marks, reader.step(draw))
        assert events == expected


def test_a_partition_with_a_backlog_is_waited_for_and_an_idle_one_is_not(mapping):
    log = {("payments", 0): [payment(0)], ("chargebacks", 0): [chargeback(0)]}
    payments, chargebacks = tracks = Reader(
        mapping(PAYMENTS + CHARGEBACKS), log, HighWaterMarks()
    ).tracks
    chargebacks.add(stored("chargebacks", 0, 0, chargeback(0)))
    assert not take(tracks, 1, Defaults()).records
    payments.skip_to(1)  # it was a transaction's marker
    assert [
        type(entry[3]) for record in take(tracks, 1, Defaults()).records for entry in record.entries
    ] == [Label]


@pytest.mark.parametrize("seed", range(20))
def test_a_record_is_taken_whole_and_once_through_crashes_zombies_and_changes_of_mapping(
    mapping, seed
):
    """Mapping n gives n queries for each record, with the id n."""
    versions = [
        mapping(
            '[[source]]\ntopic = "t"\ngraph = "accounts"\nquery = ['
            + f'{{ vertex = "@", id = "`{n}`" }},' * n
            + "]"
        )
        for n in (1, 2, 3)
    ]
    draw = random.Random(seed)
    marks = HighWaterMarks()
    events = []
    log = {("t", k): list(range(k, 300, 2)) for k in range(2)}
    readers = [Reader(versions[0], log, marks)]
    while not any(reader.done for reader in readers):
        reader = draw.choice(readers)
        values = reader.step(draw)
        if draw.random() < 0.2:  # it dies after some of its writes
            values = values[: draw.randint(0, len(values))]
            readers.remove(reader)
        # A successor, which does not see what is still on its way.
        if not readers or draw.random() < 0.2:
            readers = [*readers[-1:], Reader(draw.choice(versions), log, marks)]
        events += applied(marks, values)
    taken = []
    while events:
        first = events[0]
        not_last = [replace(first, record_continues=True)] * (int(first.id) - 1)
        assert events[: int(first.id)] == [*not_last, replace(first, record_continues=False)]
        del events[: int(first.id)]
        taken.append(int(first.vertex))
    assert sorted(taken) == list(range(300))


def test_two_graphs_of_one_journal_partition_keep_their_own_places(mapping):
    loaded = mapping(PAYMENTS + PAYMENTS.replace("accounts", "a/b"))
    marks = HighWaterMarks()
    for graph in ("accounts", "a/b"):
        values = Reader(loaded, {("payments", 0): [payment(0)]}, marks, graph).step(
            random.Random(0)
        )
        assert [event.graph for event in applied(marks, values * 2)] == [graph] * 3
    assert marks.positions.read() == {("accounts", "payments"), ("a/b", "payments")}


def test_the_largest_records_are_never_split(mapping):
    loaded = mapping("""[[source]]\ntopic = "t"\nfeatures = { vertex = "'v'", features = "@" }""")
    track = SourceCursor(
        TopicPartition("t", 0), Mapper(loaded.sources), Position("default", 0), 0, False
    )
    for offset, width in enumerate((70, 1, 120, 120, 120)):
        track.add(stored("t", 0, offset, {str(k): "x" * 4096 for k in range(width)}))
    records = take([track], 1, Defaults()).records
    assert [len(record.entries) for record in records] == [3, 1, 1]
    assert all([type(part) for part in pack(record)] == [bytes] for record in records)


def test_a_rewritten_log_gives_only_its_new_records_and_a_new_topic_gives_all(mapping):
    mapper = Mapper(mapping('[[source]]\ntopic = "t"\nquery = { vertex = "@" }').sources)
    marks = HighWaterMarks()

    def read(position, *stamps):
        track = SourceCursor(TopicPartition("t", 0), mapper, position, 0, True)
        for offset, stamp in enumerate(stamps):
            track.add(stored("t", 0, offset, stamp, stamp))
        return applied(
            marks,
            [value for record in take([track], 1, Defaults()).records for value in pack(record)],
        )

    assert read(Position("default", 0), 10, 11) == [Query("10"), Query("11")]
    position = marks.positions.of("default")["t", 0]
    assert read(position, 10, 11) == []
    with pytest.raises(Rewritten):
        read(position, 10, 21, 22)
    assert read(position.afresh(0), 10, 21, 22) == [Query("21"), Query("22")]

    assert read(replace(marks.positions.of("default")["t", 0], topic_id="old")) == []
    position = marks.positions.of("default")["t", 0]
    assert position.topic_id == "old"
    assert read(position.in_new_topic("new"), 10, 11) == [Query("10"), Query("11")]
    assert read(position, 10, 21, 22, 23) == []  # an evicted worker, still in the old topic


def test_a_loss_is_rejected_in_the_batch_that_moves_past_it(mapping):
    [track] = Reader(mapping(PAYMENTS), {("payments", 0): []}, HighWaterMarks()).tracks
    track.skip_to(7, Loss("payments", 0, 0, 7))
    batch = take([track], 1, Defaults())
    assert [record.position.until for record in batch.records] == [7]
    assert [(row.where, row.graph) for row in batch.rejected] == [
        ("payments partition 0 offsets 0 to 6", "accounts")
    ]


def test_a_graph_on_two_partitions_of_a_topic_is_warned_of_once(caplog):
    scatter = OrderingWarning()
    for topic, partition, graphs in [
        ("e", 0, "ab"),
        ("q", 1, "a"),
        ("e", 1, "c"),
        ("e", 2, "a"),
        ("e", 3, "a"),
    ]:
        scatter.note(topic, partition, graphs)
    assert [message[:50] for message in caplog.messages] == [
        "graph a arrives on two partitions of e, 0 and 2, s"
    ]


def test_a_file_of_many_chunks_keeps_every_record_its_order_and_its_place(mapping, tmp_path):
    lines = [json.dumps(payment(number)) for number in range(1000)]
    lines[500] = "null"
    (tmp_path / "long.jsonl").write_text("\n".join(lines))
    found = list(outcomes(mapping(PAYMENTS), [("payments", "long.jsonl")], print))
    assert [outcome.where for outcome in found] == [f"long.jsonl line {k + 1}" for k in range(1000)]
    ids = [outcome.mapped.events[-1].id for outcome in found if outcome.mapped.events]
    assert ids == [f"p{k}" for k in range(1000) if k != 500]
