"""A replay through Kafka gives what a file replay gives."""

import json

import pytest

from benchmarks.graphs import real, trials
from local_worker import until
from stream_app.events import Configure, Report, encode
from stream_app.graph.edges import Load
from stream_app.kafka.pieces import pieces
from stream_app.learners import NAMES
from stream_app.replay.random_events import random_events

PAPERS = ["spine", "pounce", "harmonic"]


def said(outputs, kind="prediction"):
    """Outputs of one kind, without what depends on the graph's name or on how it was configured."""
    outputs = [json.loads(line) for line in outputs.splitlines()] if isinstance(outputs, str) else outputs
    return [output | {"graph": None, "applied": None} for output in outputs if output["type"] == kind]


@pytest.fixture
def cora(data):
    learners = [word for name in PAPERS for word in ("--learner", name)]
    return "--edges", data / "graphs/cora/edges.csv", "--labels", data / "graphs/cora/labels.csv", *learners


def test_cora_gives_the_same_predictions_and_counts(cli, on_kafka, start_worker, cora):
    start_worker()
    here, there = (run("replay", *cora, "--out", "-").out for run in (cli, on_kafka))
    assert len(said(here)) == 2708
    assert said(there) == said(here)
    assert said(there, "mistakes") == said(here, "mistakes")


def test_so_it_does_from_another_client_and_across_restarts_on_an_empty_disk(cli, other_client, start_worker, cora):
    dataset = real("cora")
    events = [Configure(PAPERS), *pieces(Load("default", dataset.edges)), *trials(dataset.labels), Report("end")]
    for part, stop in zip(
        (events[:2000], events[2000:4000], events[4000:]), ("terminate", "kill", "kill"), strict=True
    ):
        worker = start_worker("--session-seconds", 2)
        other_client.write("events", map(encode, [*part, Report(stop + str(len(part)))]))
        until(lambda: any(row["id"] == stop + str(len(part)) for row in other_client.read("mistakes")))  # noqa: B023
        getattr(worker, stop)()
        worker.wait()
        assert [path.name for path in worker.log.parent.iterdir()] == ["worker.log"]
    answers = {row["seq"]: row for row in other_client.read("predictions")}
    assert said(answers.values()) == said(cli("replay", *cora, "--out", "-").out)


def test_changes_corrections_and_bad_lines_come_out_the_same(cli, on_kafka, start_worker, tmp_path):
    lines = [encode(event) for event in (Configure(list(NAMES)), *random_events(3, 1500))]
    lines[700:700] = [b"{oops", b'{"type": "configure", "learners": ["nope"]}']
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(lines))
    start_worker()
    here, there = (run("replay", "--events", tmp_path / "events.jsonl", "--out", "-").out for run in (cli, on_kafka))
    for kind in ("prediction", "spine", "rejected"):
        assert said(there, kind) == said(here, kind) != []


def test_points_and_the_demo_go_through_kafka(cli, on_kafka, start_worker, tmp_path, broker, prefix):
    (tmp_path / "points.csv").write_text("x,label\n" + "".join(f"{k * 7 % 50},{k * 7 % 50 < 25}\n" for k in range(50)))
    flags = "--points", tmp_path / "points.csv", "--knn", 3
    start_worker()
    here, there = (json.loads(run("replay", *flags, "--json").out) for run in (cli, on_kafka))
    assert (there["edges"], there["learners"]) == (here["edges"], here["learners"])
    until(lambda: cli("state", "list", "--json", "--broker", broker, "--prefix", prefix).out.strip() == "[]")
    assert on_kafka("demo").out == cli("demo").out


def test_without_a_worker_it_says_so(on_kafka, monkeypatch, tmp_path):
    monkeypatch.setattr("stream_app.kafka.remote.START_SECONDS", 0)
    (tmp_path / "edges.csv").write_text("a,b\nb,c\n")
    done = on_kafka("replay", "--edges", tmp_path / "edges.csv")
    assert done.status == 2
    assert "no worker is running" in done.err
