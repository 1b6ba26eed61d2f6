"""`spinestream send`."""

import asyncio
import json
import signal

import pytest

from local_kafka import Broker
from local_worker import until
from same_graph import assert_same_graph
from stream_app.events import Query
from stream_app.kafka.client import feed
from stream_app.kafka.client.admin import survey
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.send import send_events
from stream_app.state.files import load


@pytest.fixture
def files(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    (tmp_path / "labels.csv").write_text("vertex,label\na,x\nc,y\n")
    return "--edges", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv"


@pytest.mark.parametrize(
    ("flags", "types"),
    [
        ([], "abort_update graph_update query label query label"),
        (["--no-queries", "--learner", "spine"], "configure abort_update graph_update label label"),
    ],
)
def test_files_become_events_in_order_under_the_graphs_key(
    on_kafka, other_client, files, flags, types
):
    done = on_kafka("send", *files, "--graph", "g", *flags)
    assert (done.status, done.out) == (0, "")
    assert "No worker has run with this --prefix yet" in done.err
    events = other_client.read("events")
    assert [event["type"] for event in events] == types.split()
    assert {event["graph"] for event in events} == {"g"}
    assert {record.key() for record in other_client.records("events")} == {b"g"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--learner", "nope"], "no learner named nope"), (["--labels", "absent.csv"], "absent.csv")],
)
def test_nothing_is_sent_after_a_bad_flag(on_kafka, other_client, files, flags, message):
    done = on_kafka("send", *files, *flags)
    assert done.status == 2
    assert message in done.err
    assert other_client.read("events") == []


def test_a_bad_line_is_named_and_the_rest_is_sent(on_kafka, other_client, tmp_path):
    lines = [
        '{"type":"query","vertex":1}',
        "{oops",
        '{"type":"defaults"}',
        '{"type":"query","vertex":2}',
    ]
    (tmp_path / "events.jsonl").write_text("\n".join(lines))
    done = on_kafka("send", "--events", tmp_path / "events.jsonl")
    assert done.status == 0
    assert all(text in done.err for text in ("left out line 2", "left out line 3", "Sent 2 events"))
    assert [event["vertex"] for event in other_client.read("events")] == ["1", "2"]


def test_sent_interactions_leave_the_graph_of_a_local_load(
    on_kafka, cli, cluster_flags, start_worker, ask, tmp_path
):
    rows = ["source,target,target_kind,relation,amount,time"]
    for k in range(120):
        rows.append(f"a{k % 7},a{k % 11},,pays,{k % 5 - 1},{1_772_352_300 + 60 * k}")
        rows.append(f"a{k % 7},{k % 3},device,uses,,{1_772_352_300 + 60 * k}")
    (tmp_path / "paid.csv").write_text("\n".join(rows))
    edges = "--edges", tmp_path / "paid.csv"
    assert "Sent 240 events" in on_kafka("send", *edges).err
    start_worker()
    ask("a0")
    assert cli("state", "export", "--out", tmp_path / "sent", *cluster_flags).status == 0
    assert cli("replay", *edges, "--save-state", tmp_path / "loaded").status == 0
    sent, loaded = (load(tmp_path / name).graphs["default"].graph for name in ("sent", "loaded"))
    assert sent.activity.interactions == 240
    assert sent.kinds.of(sent.index["device:2"]) == "device"
    assert_same_graph(sent, loaded)


def test_a_graph_larger_than_a_record_arrives_as_one_update(
    on_kafka, other_client, start_worker, tmp_path
):
    (tmp_path / "edges.csv").write_text(
        "".join(f"vertex-{k:020},vertex-{k + 1:020}\n" for k in range(30_000))
    )
    assert on_kafka("send", "--edges", tmp_path / "edges.csv").status == 0
    assert sum(len(record.value()) for record in other_client.records("events")) > 2 << 20
    start_worker("--learner", "spine")
    (spine,) = until(lambda: other_client.read("spines"))
    assert (spine["vertices"], spine["edges"], spine["applied"]) == (30_001, 30_000, 1)


def test_a_pipe_is_sent_as_it_comes_and_ctrl_c_calls_off_an_open_update(spawn, other_client):
    sender = spawn("send", "--events", "-")
    open_update = {"type": "graph_update", "add_vertices": ["a"], "more": True}
    print(json.dumps(open_update), file=sender.stdin, flush=True)
    until(lambda: other_client.read("events"))
    sender.send_signal(signal.SIGINT)
    assert sender.wait(60) == 130
    assert "Traceback" not in sender.stderr.read()
    types = [event["type"] for event in other_client.read("events")]
    assert types == ["graph_update", "abort_update"]


def test_a_broker_lost_midway_ends_the_send_with_what_got_through(
    other_client, tmp_path, monkeypatch
):
    with Broker(tmp_path) as doomed:
        asyncio.run(survey(Connection(doomed.address), ["spinestream.events"], create=True))
        client = type(other_client)(doomed.address, "spinestream")

        def events():
            yield from (Query("a"), Query("b"))
            until(lambda: len(client.read("events")) == 2)
            monkeypatch.setattr(feed, "ACKNOWLEDGE_SECONDS", 1)
            doomed.kill()
            while True:
                yield Query("c")

        with pytest.raises(BrokerError, match=r"The first [12] records are in spinestream\.events"):
            send_events(Connection(doomed.address), events())
