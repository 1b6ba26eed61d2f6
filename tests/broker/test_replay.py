"""A replay through Kafka gives what a file replay gives."""

import json
from functools import partial

import pytest

from benchmarks.graphs import real, trials
from local_worker import until
from stream_app.evaluation.random_events import random_events
from stream_app.events import Configure, Report, encode
from stream_app.graph.edges import Load
from stream_app.kafka.protocol.pieces import pieces
from stream_app.learners import NAMES

PAPERS = ["spine", "pounce", "harmonic"]


def comparable(outputs, kind="prediction"):
    """Outputs of one kind, without what depends on the graph's name or on how it was configured."""
    if isinstance(outputs, str):
        outputs = [json.loads(line) for line in outputs.splitlines()]
    return [
        output | {"graph": None, "applied": None} for output in outputs if output["type"] == kind
    ]


@pytest.fixture
def cora(data):
    learners = [word for name in PAPERS for word in ("--learner", name)]
    folder = data / "graphs/cora"
    return "--edges", folder / "edges.csv", "--labels", folder / "labels.csv", *learners


def test_cora_gives_the_same_predictions_and_counts(cli, on_kafka, start_worker, cora):
    start_worker()
    here = cli("replay", *cora, "--out", "-").out
    there = on_kafka("replay", *cora, "--out", "-").out
    assert len(comparable(here)) == 2708
    assert comparable(there) == comparable(here)
    assert comparable(there, "mistakes") == comparable(here, "mistakes")


def test_cora_gives_the_same_from_another_client_and_across_restarts_on_an_empty_disk(
    cli, other_client, start_worker, cora
):
    dataset = real("cora")
    events = [
        Configure(PAPERS),
        *pieces(Load("default", dataset.edges)),
        *trials(dataset.labels),
        Report("end"),
    ]

    def is_reported(report_id):
        return any(row["id"] == report_id for row in other_client.read("mistakes"))

    parts = [(events[:2000], "terminate"), (events[2000:4000], "kill"), (events[4000:], "kill")]
    for number, (part, stop) in enumerate(parts):
        report_id = f"part {number}"
        worker = start_worker("--session-seconds", 2)
        other_client.write("events", map(encode, [*part, Report(report_id)]))
        until(partial(is_reported, report_id))
        getattr(worker, stop)()
        worker.wait()
        assert [path.name for path in worker.log.parent.iterdir()] == ["worker.log"]
    answers = {row["seq"]: row for row in other_client.read("predictions")}
    assert comparable(answers.values()) == comparable(cli("replay", *cora, "--out", "-").out)


def test_changes_corrections_and_bad_lines_come_out_the_same(cli, on_kafka, start_worker, tmp_path):
    lines = [encode(event) for event in (Configure(list(NAMES)), *random_events(3, 1500))]
    lines[700:700] = [b"{oops", b'{"type": "configure", "learners": ["nope"]}']
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(lines))
    start_worker()
    flags = "--events", tmp_path / "events.jsonl", "--out", "-"
    here = cli("replay", *flags).out
    there = on_kafka("replay", *flags).out
    for kind in ("prediction", "spine", "rejected"):
        assert comparable(there, kind) == comparable(here, kind) != []


def test_points_and_the_demo_go_through_kafka(cli, on_kafka, start_worker, tmp_path, cluster_flags):
    (tmp_path / "points.csv").write_text(
        "x,label\n" + "".join(f"{k * 7 % 50},{k * 7 % 50 < 25}\n" for k in range(50))
    )
    flags = "--points", tmp_path / "points.csv", "--knn", 3
    start_worker()
    here = json.loads(cli("replay", *flags, "--json").out)
    there = json.loads(on_kafka("replay", *flags, "--json").out)
    assert (there["edges"], there["learners"]) == (here["edges"], here["learners"])
    until(lambda: cli("state", "list", "--json", *cluster_flags).out.strip() == "[]")
    assert on_kafka("demo").out == cli("demo").out


def test_without_a_worker_it_says_so(on_kafka, monkeypatch, tmp_path):
    monkeypatch.setattr("stream_app.kafka.client.remote_replay.START_SECONDS", 0)
    (tmp_path / "edges.csv").write_text("a,b\nb,c\n")
    done = on_kafka("replay", "--edges", tmp_path / "edges.csv")
    assert done.status == 2
    assert "no worker is running" in done.err
