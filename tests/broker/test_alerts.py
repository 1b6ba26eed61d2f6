"""An idle worker finds the alerts that no event led to."""

import json

from local_worker import until
from stream_app.events import Edge, GraphUpdate, Label, Query, encode

FLAGS = "--learner", "spine", "--positive", "fraud", "--alert-above", 0.5
LEAVES = 2000


def star(hub):
    """A hub becomes a case, which lifts far more vertices than one event checks."""
    edges = [Edge(hub, f"{hub}{leaf}") for leaf in range(LEAVES)]
    return [encode(GraphUpdate(edges)), encode(Label(hub, "fraud"))]


def distinct_alerts(outputs):
    alerts = [output for output in outputs if output["type"] == "alert"]
    return {json.dumps(alert, sort_keys=True) for alert in alerts}


def test_every_alert_comes_once_across_a_failover_and_as_in_a_replay_of_the_journal(
    cli, on_kafka, start_worker, other_client, ask, tmp_path
):
    def alerts():
        return distinct_alerts(other_client.read("alerts"))

    worker = start_worker(*FLAGS)
    other_client.write("events", star("a"))
    until(lambda: len(alerts()) >= LEAVES)
    other_client.write("events", star("b"))
    assert ask("b0")["applied"] == 5
    worker.kill()
    start_worker(*FLAGS)
    until(lambda: len(alerts()) >= 2 * LEAVES)
    assert len({json.loads(alert)["vertex"] for alert in alerts()}) == len(alerts())

    journal = tmp_path / "journal.jsonl"
    journal.write_text(on_kafka("journal").out)
    assert 0 < journal.read_text().count('"sweep"') < 40
    replayed = cli("replay", "--events", journal, "--out", "-").out
    assert distinct_alerts(map(json.loads, replayed.splitlines())) == alerts()


def test_a_replay_through_kafka_ends_with_every_alert(cli, on_kafka, start_worker, tmp_path):
    start_worker()
    events = tmp_path / "events.jsonl"
    events.write_bytes(b"\n".join([*star("a"), encode(Query("a0"))]))
    for run in (cli, on_kafka):
        lines = run("replay", "--events", events, *FLAGS, "--out", "-").out.splitlines()
        outputs = [json.loads(line) for line in lines]
        told = [output["vertex"] for output in outputs if output["type"] == "alert"]
        assert sorted(told) == sorted(f"a{leaf}" for leaf in range(LEAVES))
