"""The live views, fed by a real worker."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from local_kafka import free_ports
from local_worker import until
from stream_app.events import Configure, DeleteGraph, Edge, GraphUpdate, Label, Query, encode
from stream_app.graph import generators
from stream_app.graph.edges import Load
from stream_app.inputs.steps import dataset_steps
from stream_app.kafka.protocol.pieces import pieces

MARKUP = "<img src=x onerror=alert(1)>[red]\x1b[2J"


@pytest.fixture
def streamed(start_worker, other_client):
    """A worker that has had two graphs: one whose name and label are `MARKUP`, and "accounts"."""
    start_worker("--learner", "auto", "--learner", "spine", "--window", 500)
    odd = [
        GraphUpdate([Edge("a", "b")], graph=MARKUP),
        Label("a", MARKUP, graph=MARKUP),
        Query("b", graph=MARKUP),
    ]
    steps = [step for step, _ in dataset_steps(generators.clusters(5, 800, 7, 0.2), "accounts")]
    assert isinstance(steps[0], Load)
    other_client.write("events", map(encode, [*odd, *pieces(steps[0]), *steps[1:]]))
    bad = {"type": "graph_update", "graph": "accounts", "add_edges": [["17", "4", -2]]}
    other_client.write("events", [bad, bad | {"add_edges": [["17", "new"]]}])
    until(lambda: len(other_client.read("spines")) == 3)
    until(lambda: len(other_client.read("predictions")) == 4001)
    until(lambda: {1, 4000} <= {row["trials"] for row in other_client.read("mistakes")})


def test_a_pipe_gets_json_lines_without_repeats(streamed, on_kafka, other_client):
    repeats = [row for row in other_client.read("predictions") if row["graph"] == MARKUP]
    other_client.write("predictions", repeats)
    out = on_kafka("watch", "--once", "--from", "start", "--graph", MARKUP).out
    assert "\x1b" not in out
    rows = [json.loads(line) for line in out.splitlines()]
    assert [row["label"] for row in rows if row["type"] == "prediction"] == [MARKUP]


def test_a_terminal_gets_a_table_in_which_text_stays_text(streamed, spawn):
    ours, theirs = pty.openpty()
    terminal = {"COLUMNS": "160", "LINES": "40", "TERM": "xterm"}
    watch = spawn("watch", stdout=theirs, env=os.environ | terminal)
    screen = bytearray()

    def shows(*texts):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 1 << 16))
        return all(text in screen for text in texts)

    until(lambda: shows(b"accounts", b"4,000", b"<img src=x", b"weight -2"))
    watch.send_signal(signal.SIGINT)
    until(lambda: shows() and watch.poll() is not None)
    assert (watch.returncode, watch.stderr.read()) == (130, "")
    assert b"\x1b[2J" not in screen


def test_the_page_shows_everything_live_and_text_stays_text(streamed, spawn, page, other_client):
    url = spawn("watch", "--web", 0, "--from", "start").stdout.readline().strip()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    page.get_by_role("link", name="accounts").click()
    expect(page.locator("#learners")).to_contain_text("in 4,000 trials")
    for chart in ("#rolling", "#cumulative"):
        expect(page.locator(f"{chart} polyline")).to_have_count(2)
    expect(page.locator("#classes tr")).to_have_count(6)
    expect(page.locator("#updates")).to_contain_text("1 rebuilt and 1 patched")
    expect(page.locator("#rejected")).to_contain_text("weight -2 on edge 17-4")

    other_client.write("events", [encode(Query("new", graph="accounts"))])
    expect(page.locator("#answers")).to_contain_text("new")
    page.get_by_role("link", name="<img").click()
    for part in ("#name", "#answers", "#classes"):
        expect(page.locator(part)).to_contain_text(MARKUP.replace("\x1b", "\\x1b"))
    assert page.locator("img").count() == 0
    assert url.startswith("http://127.0.0.1:")
    assert all(request.startswith(url) for request in requests)

    for request, status in (
        (urllib.request.Request(f"{url}state", b"", method="POST"), "405"),
        (urllib.request.Request(url, headers={"Host": "elsewhere.example"}), "403"),
    ):
        with pytest.raises(urllib.error.HTTPError, match=status):
            urllib.request.urlopen(request)


def trial(graph):
    return [
        GraphUpdate([Edge("a", "b")], graph=graph),
        Label("a", "x", graph=graph),
        Label("b", "x", graph=graph),
    ]


def test_a_link_and_a_quiet_graphs_scores_outlast_a_restart_of_watch(
    start_worker, other_client, spawn, page
):
    start_worker()
    other_client.write("events", map(encode, [*trial("first"), *trial("quiet")]))

    def published_trials():
        return {(row["graph"], row["trials"]) for row in other_client.read("mistakes")}

    def ignore_sigint():  # as a script's background job does
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    until(lambda: ("quiet", 2) in published_trials())
    [port] = free_ports(1)
    watch = spawn("watch", "--web", port, preexec_fn=ignore_sigint)
    page.goto(watch.stdout.readline().strip() + "#quiet")
    expect(page.locator("#learners")).to_contain_text("in 2 trials")
    watch.terminate()
    watch.wait(30)
    expect(page.locator("#trouble")).to_contain_text("These figures are stale")
    watch = spawn("watch", "--web", port, "--from", "now", "--graph", "quiet", "--graph", "quite")
    watch.stdout.readline()
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("#unheard")).to_contain_text("quite")
    expect(page.locator("#name")).to_have_text("quiet")
    expect(page.locator("#learners")).to_contain_text("in 2 trials")
    page.goto(f"http://127.0.0.1:{port}/#other")
    expect(page.locator("#empty")).to_contain_text("No graph named other")


def test_with_a_token_the_page_shows_nothing_until_it_is_entered(
    start_worker, other_client, spawn, page, tmp_path
):
    token = "0123456789abcdef"
    (tmp_path / "token").write_text(f"{token}\n")
    start_worker()
    other_client.write("events", map(encode, trial("private")))
    watch = spawn("watch", "--web", 0, "--from", "start", "--token-file", tmp_path / "token")
    url = watch.stdout.readline().strip()
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}state")

    page.goto(url)
    expect(page.locator("#login")).to_be_visible()
    expect(page.locator("#graph")).to_be_hidden()
    page.locator("#login input").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("private")
    expect(page.locator("#login")).to_be_hidden()


def test_the_page_follows_configure_a_deletion_and_a_stopped_worker(
    start_worker, other_client, spawn, page
):
    worker = start_worker()
    page.goto(spawn("watch", "--web", 0).stdout.readline().strip())
    hint = page.locator("#empty code").inner_text()
    scripts = str(Path(sys.executable).parent)
    subprocess.run(hint, shell=True, check=True, env=os.environ | {"PATH": scripts})
    expect(page.locator("#name")).to_have_text("hello")
    other_client.write("events", [encode(Configure(["majority", "auto"], graph="hello"))])
    expect(page.locator(".learner", has_text="served")).to_contain_text("majority")
    other_client.write("events", [encode(DeleteGraph(graph="hello"))])
    expect(page.locator("#empty")).to_contain_text("has been deleted")
    other_client.write("events", map(encode, trial("hello")))
    expect(page.locator(".learner", has_text="served")).to_contain_text("in 2 trials")
    expect(page.locator("#trouble")).to_be_hidden()
    worker.terminate()
    expect(page.locator("#trouble")).to_contain_text(re.compile("worker.*stale"))
