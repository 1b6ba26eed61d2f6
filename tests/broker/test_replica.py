"""`serve --broker`. Its part in failovers and broker restarts is in tools/chaos."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from local_kafka import USER
from local_rights import grant
from local_worker import freeze, until
from rich_events import rich_events
from stream_app.events import encode
from stream_app.kafka.client.credentials import PASSWORD
from stream_app.kafka.client.topics import Topics


def same_as_the_worker(server, ask, graph):
    theirs = ask("v3", graph, scored=False, explain=True)
    until(lambda: server.ask(graph).get("applied") == theirs["applied"])
    ours = server.ask(graph, "vertex", id="v3")
    return all(ours[field] == theirs[field] for field in theirs.keys() - {"id", "seq"})


def test_a_replica_with_read_rights_follows_a_trimmed_journal_and_a_deletion(
    start_worker, serve, other_client, ask, trim, admin, kafka, prefix
):
    worker = start_worker()
    stream = rich_events("features", 0, 10**6, graph="held")
    grant(admin, Topics(prefix), "serve")
    login = "--broker", kafka.addresses["SASL_PLAINTEXT"], "--sasl-username", USER
    environment = os.environ | {PASSWORD: kafka.password}
    server = serve(*login, "--prefix", prefix, "--graph", "held", env=environment)
    other_client.write("events", [{"type": "label", "graph": "other", "vertex": "a", "label": "x"}])
    other_client.write("events", [encode(next(stream)) for _ in range(300)])
    assert same_as_the_worker(server, ask, "held")
    assert [row["graph"] for row in server.request("/graphs")[1]["graphs"]] == ["held"]
    assert until(lambda: server.request("/state")[1]["rejections_trouble"])

    freeze(server)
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


def test_a_write_goes_through_kafka_and_an_alert_comes_of_it(
    start_worker, serve, other_client, broker, prefix
):
    start_worker("--labelling", "positive-only", "--positive", "fraud", "--alert-above", 0.5)
    server = serve("--broker", broker, "--prefix", prefix, "--allow-writes")
    path = {"type": "graph_update", "add_edges": [[k, k + 1] for k in range(200)]}
    assert server.post("g", path, {"type": "label", "vertex": 0, "label": "fraud"})[0] == 202
    until(lambda: server.ask("g").get("classes") == {"fraud": 1})
    assert server.ask("g", "rank", k=1)["vertices"][0][0] == "1"
    alerts = until(lambda: other_client.read("alerts"))
    assert ("1", "0") in [(alert["vertex"], alert["source"]) for alert in alerts]


def test_a_write_that_waits_gets_its_own_outcome(start_worker, serve, broker, prefix):
    start_worker()
    server = serve("--broker", broker, "--prefix", prefix, "--allow-writes")

    def post(*events):
        return server.post("g", *events, wait="true", timeout=60)

    in_pieces = {"type": "graph_update", "add_edges": [[k, k + 1] for k in range(20_000)]}
    status, receipt = post(in_pieces, {"type": "query", "vertex": 1, "id": "mine"})
    spine, answer = receipt["outputs"]
    assert (status, receipt["accepted"], spine["edges"], answer["id"]) == (200, 2, 20_000, "mine")
    assert server.ask("g")["applied"] == receipt["applied"] == 2

    verdicts = [{"type": "label", "vertex": 0, "label": f"c{k}", "expect": None} for k in range(8)]
    with ThreadPoolExecutor(len(verdicts)) as pool:
        statuses = [status for status, _ in pool.map(post, verdicts)]
    assert sorted(statuses) == [200] + [409] * 7
    assert server.ask("g", "neighbours", id=0)["label"] == f"c{statuses.index(200)}"

    status, receipt = post({"type": "query", "vertex": 1}, {"type": "rank"})
    assert (status, receipt["accepted"], receipt["rejected"][0]["where"]) == (422, 1, "index 1")
    assert post()[0] == 200
    assert server.post("g", *[{"type": "rebuild"}] * 11)[0] == 413


def test_a_retry_after_a_timeout_is_applied_once_at_any_replica(
    start_worker, serve, ask, trim, broker, prefix
):
    worker = start_worker()
    flags = "--broker", broker, "--prefix", prefix, "--allow-writes"
    first = serve(*flags)
    payment = {"type": "interaction", "source": "a", "target": "b", "time": 1_772_323_200}
    body = json.dumps([payment, {"type": "query", "vertex": "a"}]).encode()

    def decide(server, timeout=60):
        path = f"/graphs/g/events?wait=true&timeout={timeout}"
        return server.request(path, body, **{"Idempotency-Key": "payment 1"})

    freeze(worker)
    status, reply = decide(first, timeout=1)
    assert status == 504
    assert "with the same key" in reply["error"]
    worker.send_signal(signal.SIGCONT)
    status, receipt = decide(first)
    assert (status, receipt["applied"], receipt["outputs"][-1]["time"]) == (200, 2, payment["time"])

    ask("b", "g")  # the replica may have been ahead of the worker

    # The next worker and the second replica know of the request only from a checkpoint.
    worker.terminate()
    worker.wait(30)
    trim("journal")
    start_worker()
    second = serve(*flags)
    status, again = decide(second)
    assert (status, again["applied"], again["outputs"][-1]["vertex"]) == (200, 3, "a")
    assert decide(first)[1]["outputs"] == receipt["outputs"]
    activity = first.ask("g", "activity", id="a")
    assert len(activity["interactions"]) == activity["totals"][0]["count"] == 1


def test_the_page_says_recorded_only_once_a_worker_has_taken_the_verdict(
    start_worker, serve, page, broker, prefix
):
    worker = start_worker("--positive", "fraud")
    server = serve("--broker", broker, "--prefix", prefix, "--allow-writes")
    path = {"type": "graph_update", "add_edges": [[k, k + 1] for k in range(20)]}
    server.post(
        "g", path, {"type": "label", "vertex": 0, "label": "fraud"}, wait="true", timeout=60
    )
    page.goto(server.url)
    card = page.locator("#next a")
    status = page.locator("#recorded")
    first = card.inner_text()
    page.keyboard.press("1")
    expect(status).to_have_text(f"{first} is recorded as fraud")
    second = card.inner_text()

    freeze(worker)
    page.route("**/events?*", lambda post: post.continue_(url=f"{post.request.url}&timeout=1"))
    page.keyboard.press("2")
    expect(status).to_contain_text(
        "Not confirmed: Kafka has the events, but they were not seen applied"
    )
    assert server.ask("g", "neighbours", id=second)["label"] is None
    worker.send_signal(signal.SIGCONT)
    expect(status).to_have_text(f"{second} is recorded as not fraud")
    expect(card).to_have_text(second)
