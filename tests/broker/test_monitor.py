"""The page's figures say what they cover. One worker serves all these tests, and the last stops it.

Set SPINESTREAM_MONITOR_SCREENSHOT to a file name to keep a picture of the page.
"""

import os
import re
import time
import uuid

import pytest
from playwright.sync_api import expect

from local_server import Server
from local_worker import Worker, until
from stream_app.web.dashboard.dashboard import MAX_GRAPHS
from stream_app.web.dashboard.rejections import MAX_CAUSES

DATE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


@pytest.fixture(scope="module")
def prefix():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture(scope="module")
def flags(broker, prefix):
    return "--broker", broker, "--prefix", prefix


@pytest.fixture(scope="module")
def worker(flags, tmp_path_factory):
    learners = "--learner", "spine", "--learner", "majority"
    with Worker(tmp_path_factory.mktemp("worker"), *flags, *learners) as started:
        yield started.ready()


@pytest.fixture(scope="module")
def server(worker, flags, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("serve") / "log", *flags, "--allow-writes") as started:
        yield started


def path(graph, length=3):
    edges = [[k, k + 1] for k in range(length)]
    return {"type": "graph_update", "graph": graph, "add_edges": edges}


def label(graph, vertex, name):
    return {"type": "label", "graph": graph, "vertex": vertex, "label": name}


def shown(server, graph):
    return server.request(f"/state?graph={graph}")[1]


def test_every_rejection_shows_once_and_none_passes_to_a_new_graph(server, other_client, page):
    malformed = {"type": "label", "graph": "shop", "scored": "no"}
    refused_by_the_engine = {"type": "rank", "graph": "shop"}
    events = [path("shop"), *[malformed] * 20, *[refused_by_the_engine] * 3, *[b"{"] * 301]
    other_client.write("events", [*events, label("shop", 0, "x"), label("shop", 3, "y")])
    page.goto(f"{server.url}#shop/1")
    expect(page.locator("#rejected-count")).to_have_text("23 so far")
    expect(page.locator("#rejected")).to_contain_text("301 that named no graph")
    expect(page.locator("#all-count")).to_contain_text("324 rejected in all")

    page.locator('#verdicts button[data-key="1"]').click()
    expect(page.locator("#recorded")).to_contain_text("is recorded")
    other_client.write("events", [{"type": "delete_graph", "graph": "shop"}, path("shop")])
    expect(page.locator("#rejected-count")).to_have_text(re.compile(f"^0 since {DATE}$"))
    expect(page.locator("#recorded")).to_be_empty()


def test_the_page_says_when_causes_of_rejection_drop_out(server, other_client, page):
    unknown = [{"type": "x" * length, "graph": "noisy"} for length in range(1, MAX_CAUSES + 6)]
    other_client.write("events", [path("noisy"), *unknown])
    page.goto(f"{server.url}#noisy")
    expect(page.locator("#rejected-count")).to_have_text(f"{MAX_CAUSES + 5} so far")
    expect(page.locator("#rejected")).to_contain_text("5 had older causes, no longer listed")


@pytest.mark.parametrize("rest", [b"HTTP/1.0", b"HTTP/1.1\r\nHost: serve:8080"])
def test_a_replicas_health_is_told_to_a_probe_with_any_host(server, rest):
    until(lambda: server.request("/graphs")[0] == 200)
    assert server.probe(rest) == 200


def test_a_replica_for_analysts_passes_on_verdicts_and_nothing_else(
    worker, serve, flags, other_client
):
    other_client.write("events", [path("queue")])
    analysts = serve(*flags, "--allow-verdicts")
    until(lambda: analysts.ask("queue").get("applied"))
    verdict = {"type": "label", "vertex": 1, "label": "ok", "by": "analyst"}
    assert analysts.post("queue", verdict, {"type": "delete_graph"})[0] == 403
    assert analysts.post("queue", verdict | {"vertex": "nobody"})[0] == 404
    assert analysts.post("qeueu", verdict)[0] == 404
    assert analysts.post("queue", verdict | {"label": "fraud"}, wait="true")[0] == 200
    assert analysts.ask("queue")["classes"] == {"fraud": 1}
    assert analysts.ask("qeueu")["status"] == 404


def test_a_short_stream_draws_curves_and_a_late_learner_begins_where_it_joined(
    server, other_client, page
):
    vertices = [k * 37 % 200 for k in range(200)]
    labels = [label("late", vertex, f"class {vertex // 50}") for vertex in vertices]
    add = {"type": "configure", "graph": "late", "learners": ["spine", "majority", "auto"]}
    other_client.write("events", [[path("late", 200), *labels[:120], add, *labels[120:]]])
    page.goto(f"{server.url}#late")
    late = page.locator(".learner", has_text="auto")
    expect(late).to_contain_text("error in the last 80 trials")
    expect(late).to_contain_text("added after trial 120")
    expect(page.locator(".learner", has_text="lowest error")).to_contain_text("spine")
    expect(page.locator("#cumulative-note")).to_contain_text("without auto")
    lines = page.locator("#rolling polyline").all()
    first, _, added = [re.findall(r"([\d.]+),", line.get_attribute("points")) for line in lines]
    assert added[-1] == first[-1]
    assert float(added[0]) > float(first[-1]) / 2
    page.screenshot(path=os.environ.get("SPINESTREAM_MONITOR_SCREENSHOT"), full_page=True)

    def published():
        return {row["trials"] for row in other_client.read("mistakes") if row["graph"] == "late"}

    until(lambda: 200 in published())
    assert len(published()) > 8


def test_the_worker_exports_how_high_new_cases_were_ranked(worker, other_client):
    settings = {"type": "configure", "graph": "cases", "labelling": "positive-only"}
    settings |= {"positive": "fraud", "learners": ["auto"]}
    cases = [label("cases", vertex, "fraud") for vertex in range(10)]
    other_client.write("events", [settings, path("cases", 300), *cases])

    def confirmed():
        rows = [row.get("confirmed") for row in other_client.read("mistakes")]
        return next((row for row in rows if row and row["cases"] == 10), None)

    counts = until(confirmed)
    assert worker.metric("spinestream_cases") == 10
    assert worker.metric("spinestream_cases_in_top_tenth") == counts["in_top_tenth"] > 0.5
    assert worker.metric("spinestream_cases_median_place") == counts["median_place"]


def test_a_dead_feed_looks_dead_among_many_graphs_and_after_a_restart(
    worker, server, serve, flags, other_client, page
):
    query = {"type": "query", "graph": "quiet", "vertex": 1}
    other_client.write("events", [path("quiet"), query, {"type": "rank", "graph": "quiet"}])
    until(lambda: (shown(server, "quiet")["graph"] or {}).get("rejections", {}).get("count"))
    quiet_from = time.time()
    other_client.write("events", [path(f"busy{k}") for k in range(MAX_GRAPHS + 5)])
    until(lambda: shown(server, "busy0")["held"] > MAX_GRAPHS + 5)
    page.goto(f"{server.url}#quiet")
    expect(page.locator("#name")).to_have_text("quiet")
    expect(page.locator("#graphs")).to_contain_text("quieter graphs")

    worker.terminate()
    worker.wait(60)
    expect(page.locator("#trouble")).to_contain_text(re.compile(f"no worker.*current at {DATE}"))
    restarted = serve(*flags)
    page.goto(f"{restarted.url}#quiet")
    expect(page.locator("#trouble")).to_contain_text("not been current since this server started")
    expect(page.locator("#size")).to_contain_text(re.compile(f"latest at {DATE}"))
    expect(page.locator("#answers")).to_have_text(re.compile(f"None seen since {DATE}"))
    expect(page.locator("#rejected-count")).to_have_text("1 so far")
    assert shown(restarted, "quiet")["graph"]["heard"] < quiet_from
