"""A worker on the real broker. Faults under load are the job of tools/chaos."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_END, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.graphs import real
from faults.faulty_worker import ORDER_FILE, POISON
from local_worker import until
from stream_app.events import Label, Report, encode
from stream_app.graph.edges import Load
from stream_app.kafka.protocol.journal import partition_of
from stream_app.kafka.protocol.pieces import pieces

GRAPH = [
    {"type": "graph_update", "add_edges": [["a", "b"], ["b", "c"]]},
    {"type": "label", "vertex": "a", "label": "fraud"},
]
HOME = partition_of("default", 4)
ROOT = Path(__file__).parents[2]
WITH_TOOLS = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tools'}"}


@pytest.fixture
def stopped(start_worker, other_client, ask):
    """A deployment that holds a small graph, whose worker has stopped."""
    worker = start_worker()
    other_client.write("events", GRAPH)
    ask("c")
    worker.terminate()
    assert worker.wait(30) == 0


def refusal(worker):
    """The log of a worker that must exit with a message."""
    assert worker.wait(120) == 2
    assert "Traceback" not in worker.log.read_text()
    return worker.log.read_text()


def test_each_topic_implies_its_type_and_outputs_come_unasked(start_worker, other_client):
    worker = start_worker()
    other_client.write("graph-updates", [{"graph": 'g"\n', "add_edges": [["a", "b"]]}])
    [spine] = until(lambda: other_client.read("spines"))
    assert (spine["vertices"], spine["how"]) == (2, "rebuilt")
    other_client.write("labels", [{"graph": 'g"\n', "vertex": "a", "label": 1}], key=None)
    until(lambda: len(other_client.read("mistakes")) > 1)
    counts = other_client.read("mistakes")
    assert [(row["learner"], row["trials"], row["classes"][0]["label"]) for row in counts] == [
        ("auto", 1, "1"),
        ("spine", 1, "1"),
    ]
    other_client.write("queries", [{"graph": 'g"\n', "vertex": "b"}], key=b"")
    [record] = until(lambda: other_client.records("predictions"))
    assert (record.key(), json.loads(record.value())["label"]) == (b'g"\n', "1")

    until(lambda: "spinestream_lag_records{" in worker.get("/metrics")[1])
    samples = [
        sample
        for family in text_string_to_metric_families(worker.get("/metrics")[1])
        for sample in family.samples
    ]
    assert {
        sample.labels["graph"] for sample in samples if sample.name == "spinestream_mistakes"
    } == {'g"\\n'}
    assert worker.metric("spinestream_events_total") == 3
    assert worker.metric("spinestream_rebuild_seconds_count") == 1
    assert [worker.get(path)[0] for path in ("/", "/table/", "/router/")] == [404] * 3
    assert f"0100007F:{worker.port:04X}" in Path("/proc/net/tcp").read_text()  # loopback


def test_bad_records_are_rejected_with_their_place_and_the_stream_goes_on(
    start_worker, other_client, ask, prefix
):
    start_worker("--limit", "vertices=4")
    bad = [
        None,
        b"",
        b"\xff{",
        b"[" * 200_000,
        {"type": "query", "vertex": "x" * 900_000},
        {"type": "graph_update", "add_edges": [["c", "d"], ["a", "b", -2]]},
        {"type": "graph_update", "add_vertices": ["d", "e"]},
        {"type": "defaults"},
        [{"type": "label", "vertex": "c", "label": "ok"}, {"type": "label", "vertex": {}}],
    ]
    other_client.write("events", [*GRAPH, *bad])
    assert (ask("c")["label"], ask("d")["label"]) == ("ok", None)
    until(lambda: len(other_client.read("rejected")) == len(bad))
    rejected = other_client.read("rejected")
    source = f"{prefix}.events partition {other_client.records('events')[0].partition()}"
    reasons = {row["where"]: row["reason"] for row in rejected}
    assert set(reasons) == {f"{source} offset {2 + k} index {int(k == 8)}" for k in range(len(bad))}
    assert reasons[f"{source} offset 7 index 0"].startswith(
        "weight -2 on edge a-b is not above zero"
    )
    assert "the limit is 4" in reasons[f"{source} offset 8 index 0"]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_input_is_read_and_aborted_input_is_not(
    start_worker, broker, prefix, ask, codec
):
    start_worker()
    producer = Producer(
        {
            "bootstrap.servers": broker,
            "transactional.id": prefix,
            "compression.type": codec,
            "log_level": 0,
        }
    )
    producer.init_transactions()
    for label, end in (
        ("fraud", producer.commit_transaction),
        ("undone", producer.abort_transaction),
    ):
        producer.begin_transaction()
        producer.produce(f"{prefix}.events", encode(Label("a", label)) + b" " * 1000, b"key")
        producer.flush()
        end()
    assert ask("a")["label"] == "fraud"


def test_an_event_that_always_fails_is_left_out_once_and_for_all(
    start_worker, other_client, ask, on_kafka
):
    options = {"module": "faults.faulty_worker", "env": WITH_TOOLS}
    worker = start_worker("--session-seconds", 2, **options)
    other_client.write("events", [*GRAPH, {"type": "query", "vertex": POISON}])
    assert ask("c")["seq"] == 1
    assert "failed on this event twice" in other_client.read("rejected")[0]["reason"]
    worker.kill()
    worker = start_worker(**options)
    assert (ask("c")["seq"], ask("c")["label"]) == (2, "fraud")
    assert "going back" not in worker.log.read_text()
    exported = on_kafka("journal")
    assert POISON not in exported.out
    assert "left out" in exported.err


def test_a_failing_event_that_is_the_first_under_new_flags_is_left_out_too(
    stopped, start_worker, other_client, ask
):
    other_client.write("events", [{"type": "query", "vertex": POISON}])
    start_worker("--learner", "spine", module="faults.faulty_worker", env=WITH_TOOLS)
    assert ask("c")["label"] == "fraud"


def test_a_kill_at_each_step_of_a_background_checkpoint_loses_and_doubles_nothing(
    start_worker, other_client, ask
):
    flags = "--session-seconds", 2, "--checkpoint-seconds", 1, "--learner", "spine"
    points = "after-fork", "amid-chunks", "before-head", "after-head"
    for step, point in enumerate(points):
        worker = start_worker(*flags, module="faults.faulty_worker", env=WITH_TOOLS)
        (worker.log.parent / ORDER_FILE).write_text(f"kill {point}")
        chain = [[f"v{k}", f"v{k + 1}"] for k in range(500 * step, 500 * (step + 1))]
        label = {"type": "label", "vertex": f"v{step}", "label": "fraud"}
        other_client.write("events", [[{"type": "graph_update", "add_edges": chain}, label]])
        assert worker.wait(120) == -signal.SIGKILL
    start_worker(*flags)
    assert ask("v2000")["label"] == "fraud"
    other_client.write("events", [encode(Report("end"))])
    [report] = until(lambda: [row for row in other_client.read("mistakes") if row["id"]])
    assert (report["edges"], report["trials"], report["applied"]) == (2000, 4, 10)


def test_other_flags_bring_a_warning_whose_command_works(stopped, start_worker, other_client, ask):
    worker = start_worker("--positive", "fraud", "--window", 5)
    warning = r"graph default keeps window 1000 \(flags: 5\), positive null .*\n(.*)\n"
    command = until(lambda: re.search(warning, worker.log.read_text()))[1]
    assert "score" not in ask("b")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", command], env=os.environ | {"PATH": path}, check=True)
    until(lambda: "score" in ask("b"))
    assert worker.log.read_text().count("Flags set up new graphs only") == 1


def test_one_graphs_slow_work_holds_up_no_other_partition_and_no_heartbeat(
    start_worker, other_client, ask, data
):
    worker = start_worker("--session-seconds", 3)
    other = next(name for name in "abcdef" if partition_of(name, 4) != HOME)
    other_client.write("events", map(encode, pieces(Load("default", real("road_newyork").edges))))
    other_client.write("events", [[{"type": "rebuild"}] * 1000])
    until(lambda: other_client.read("spines")[50:])
    assert ask("x", other)["seq"] == 1
    assert len(other_client.read("spines")) < 1001
    assert worker.log.read_text().count("this worker has") == 1


def test_road_newyork_half_labelled_survives_a_kill(start_worker, other_client, ask, data):
    roads = real("road_newyork")
    worker = start_worker("--session-seconds", 3)
    labels = [Label(*row) for row in roads.labels[: len(roads.labels) // 2]]
    other_client.write("events", map(encode, pieces(Load("default", roads.edges))))
    other_client.write(
        "events", [encode(labels[at : at + 1000]) for at in range(0, len(labels), 1000)]
    )
    before = ask(roads.labels[-1][0])
    until(lambda: worker.metric("spinestream_checkpoint_seconds_count") >= 1)
    worker.kill()
    start_worker()
    assert ask(roads.labels[-1][0])["top"] == before["top"]
    other_client.write("events", [encode(Report("end"))])
    reports = until(lambda: [row for row in other_client.read("mistakes") if row["id"]])
    assert reports[0]["trials"] == len(labels)


@pytest.mark.parametrize(
    ("ending", "spoil", "message"),
    [
        (b"head", lambda value: value[:8] + b"\0\x63" + value[10:], "has format 99"),
        (b"/0", lambda value: value[:-5], "damaged"),
        (b"/0", lambda value: None, "chunks are missing"),
    ],
    ids=["newer", "damaged", "missing"],
)
def test_a_spoilt_checkpoint_stops_the_worker_and_is_left_alone(
    stopped, start_worker, other_client, ending, spoil, message
):
    [record] = (
        record
        for record in other_client.records("state-changelog")
        if record.key().endswith(ending)
    )
    other_client.write("state-changelog", [spoil(record.value())], record.key(), HOME)
    before = len(other_client.records("state-changelog"))
    assert message in refusal(start_worker(wait=False))
    assert len(other_client.records("state-changelog")) == before


def test_a_foreign_record_in_the_journal_stops_the_worker(stopped, start_worker, other_client):
    other_client.write("journal", [b"{}"], None, HOME)
    assert "not a spinestream journal record" in refusal(start_worker(wait=False))


def test_a_journal_cut_past_the_checkpoint_stops_the_worker(
    stopped, start_worker, other_client, broker, prefix
):
    other_client.write("journal", [other_client.records("journal")[0].value()], None, HOME)
    admin = AdminClient({"bootstrap.servers": broker})
    [done] = admin.delete_records([TopicPartition(f"{prefix}.journal", HOME, OFFSET_END)]).values()
    done.result()
    assert "retention or an operator removed records" in refusal(start_worker(wait=False))


def test_added_partitions_are_explained(stopped, start_worker, broker, prefix):
    admin = AdminClient({"bootstrap.servers": broker})
    for topic, message in (
        ("journal", "has 4 partitions and"),
        ("state-changelog", "were spread over 4"),
    ):
        [done] = admin.create_partitions([NewPartitions(f"{prefix}.{topic}", 6)]).values()
        done.result()
        assert message in refusal(start_worker(wait=False))


def test_a_port_in_use_is_explained(start_worker):
    assert "pass another --port" in refusal(start_worker("--port", start_worker().port, wait=False))


def test_input_that_retention_took_is_counted_or_stops_the_worker(
    stopped, start_worker, other_client, trim, prefix
):
    other_client.write("events", [{"type": "query", "vertex": "c"}] * 137)
    trim("events")
    assert "lost 137 records" in refusal(
        start_worker("--stop-on-loss", "--session-seconds", 2, wait=False)
    )
    worker = start_worker()
    until(lambda: worker.metric("spinestream_lost_records_total") == 137)
    [line] = (line for line in worker.log.read_text().splitlines() if "lost 137 records" in line)
    assert f"{prefix}.events partition" in line


def test_a_graph_on_two_partitions_of_a_topic_is_warned_of(start_worker, other_client):
    worker = start_worker()
    for partition in (0, 1):
        other_client.write("events", GRAPH, partition=partition)
    until(lambda: "murmur2" in worker.log.read_text())


def test_a_session_shorter_than_the_broker_allows_is_explained(start_worker, kafka):
    assert "--session-seconds" in refusal(start_worker("--session-seconds", 1, wait=False))
