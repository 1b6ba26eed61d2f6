"""`serve --broker`. Its part in failovers and broker restarts is in tools/chaos."""

import os
import signal

from local_kafka import USER
from local_rights import grant
from local_worker import until
from rich_events import rich_events
from stream_app.cli.broker import PASSWORD
from stream_app.events import encode
from stream_app.kafka.topics import Topics


def same_as_the_worker(server, ask, graph):
    theirs = ask("v3", graph, scored=False, explain=True)
    until(lambda: server.ask(graph).get("applied") == theirs["applied"])
    ours = server.ask(graph, "vertex", id="v3")
    return all(ours[field] == theirs[field] for field in theirs.keys() - {"id", "seq"})


def test_a_replica_with_read_rights_follows_a_trimmed_journal_and_a_deletion(
    start_worker, serve, other_client, ask, trim, admin, kafka, prefix
):
    worker, stream = start_worker(), rich_events("features", 0, 10**6, graph="held")
    grant(admin, Topics(prefix), "serve")
    login = "--broker", kafka.addresses["SASL_PLAINTEXT"], "--sasl-username", USER, "--prefix", prefix
    server = serve(*login, "--graph", "held", env=os.environ | {PASSWORD: kafka.password})
    other_client.write("events", [{"type": "label", "graph": "other", "vertex": "a", "label": "x"}])
    other_client.write("events", [encode(next(stream)) for _ in range(300)])
    assert same_as_the_worker(server, ask, "held")
    assert [row["graph"] for row in server.request("/graphs")[1]["graphs"]] == ["held"]

    server.send_signal(signal.SIGSTOP)
    for _ in range(3):
        other_client.write("events", [encode(next(stream)) for _ in range(100)])
        ask("v0", "held")
    worker.terminate()
    worker.wait(30)
    trim("journal")
    server.send_signal(signal.SIGCONT)
    start_worker()
    assert same_as_the_worker(server, ask, "held")

    other_client.write("events", [{"type": "delete_graph", "graph": "held"}])
    until(lambda: server.ask("held").get("status") == 404)


def test_a_write_goes_through_kafka_and_an_alert_comes_of_it(start_worker, serve, other_client, broker, prefix):
    start_worker("--labelling", "positive-only", "--positive", "fraud", "--alert-above", 0.5)
    server = serve("--broker", broker, "--prefix", prefix, "--allow-writes")
    path = {"type": "graph_update", "add_edges": [[k, k + 1] for k in range(200)]}
    assert server.post("g", path, {"type": "label", "vertex": 0, "label": "fraud"})[0] == 202
    until(lambda: server.ask("g").get("classes") == {"fraud": 1})
    assert server.ask("g", "rank", k=1)["vertices"][0][0] == "1"
    assert ("1", "0") in [(row["vertex"], row["source"]) for row in until(lambda: other_client.read("alerts"))]
