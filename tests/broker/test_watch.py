"""The live views, fed by a real worker. Set SPINESTREAM_SCREENSHOT to a file name to keep a picture of the page."""

import json
import os
import pty
import select
import shutil
import signal
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from local_worker import until
from stream_app.events import Edge, GraphUpdate, Label, Query, encode
from stream_app.graph import generators
from stream_app.graph.edges import Load
from stream_app.kafka.pieces import pieces
from stream_app.replay.steps import dataset_steps

MARKUP = "<img src=x onerror=alert(1)>[red]\x1b[2J"


@pytest.fixture
def streamed(start_worker, other_client):
    """A worker that has had a graph whose name and one label hold markup and an escape, and then an ordinary one."""
    start_worker("--learner", "auto", "--learner", "spine", "--window", 500)
    odd = [GraphUpdate([Edge("a", "b")], graph=MARKUP), Label("a", MARKUP, graph=MARKUP), Query("b", graph=MARKUP)]
    steps = [step for step, _ in dataset_steps(generators.clusters(5, 800, 7, 0.2), "accounts")]
    assert isinstance(steps[0], Load)
    other_client.write("events", map(encode, [*odd, *pieces(steps[0]), *steps[1:]]))
    bad = {"type": "graph_update", "graph": "accounts", "add_edges": [["17", "4", -2]]}
    other_client.write("events", [bad, bad | {"add_edges": [["17", "new"]]}])
    until(lambda: len(other_client.read("spines")) == 3 and len(other_client.read("predictions")) == 4001)
    until(lambda: {1, 4000} <= {row["trials"] for row in other_client.read("mistakes")})


@pytest.fixture
def page(unavailable):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("no browser: chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1200, "height": 900})


def test_a_pipe_gets_json_lines_without_repeats(streamed, on_kafka, other_client):
    other_client.write("predictions", [row for row in other_client.read("predictions") if row["graph"] == MARKUP])
    out = on_kafka("watch", "--once", "--from", "start", "--graph", MARKUP).out
    assert "\x1b" not in out
    assert [row["label"] for row in map(json.loads, out.splitlines()) if row["type"] == "prediction"] == [MARKUP]


def test_a_terminal_gets_a_table_in_which_text_stays_text(streamed, spawn):
    ours, theirs = pty.openpty()
    watch = spawn("watch", stdout=theirs, env=os.environ | {"COLUMNS": "160", "LINES": "40", "TERM": "xterm"})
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
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.goto(url)
    page.get_by_role("link", name="accounts").click()
    expect(page.locator("#learners")).to_contain_text("in 4,000 trials")
    for chart in ("#rolling", "#cumulative"):
        expect(page.locator(f"{chart} polyline")).to_have_count(2)
    expect(page.locator("#classes tr")).to_have_count(6)
    expect(page.locator("#updates")).to_contain_text("1 rebuilt and 1 patched")
    expect(page.locator("#rejected")).to_contain_text("weight -2 on edge 17-4")
    assert page.screenshot(path=os.environ.get("SPINESTREAM_SCREENSHOT"), full_page=True)

    other_client.write("events", [encode(Query("new", graph="accounts"))])
    expect(page.locator("#answers")).to_contain_text("new")
    page.get_by_role("link", name="<img").click()
    for part in ("#name", "#answers", "#classes"):
        expect(page.locator(part)).to_contain_text(MARKUP.replace("\x1b", "\\x1b"))
    assert (page.locator("img").count(), faults) == (0, [])
    assert url.startswith("http://127.0.0.1:")
    assert all(request.startswith(url) for request in requests)

    for request, status in (
        (urllib.request.Request(f"{url}state", b"", method="POST"), "405"),
        (urllib.request.Request(url, headers={"Host": "elsewhere.example"}), "403"),
    ):
        with pytest.raises(urllib.error.HTTPError, match=status):
            urllib.request.urlopen(request)
