"""The page of `serve`, in a real browser.

Set SPINESTREAM_SCREENSHOT to a file name to keep a picture of the demo.
"""

import os
import re
import subprocess
import sys

from playwright.sync_api import expect


def test_the_demo_has_a_queue_in_which_a_verdict_is_one_key(page):
    command = [sys.executable, "-m", "stream_app", "demo", "--web"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as demo:
        try:
            page.set_viewport_size({"width": 1366, "height": 990})
            page.goto(demo.stdout.readline().decode().strip())
            first = page.locator("#next a").inner_text()
            expect(page.locator("#ranking tr")).to_have_count(51)
            page.keyboard.press("1")
            expect(page.locator("#recorded")).to_have_text(f"{first} is recorded as fraud")
            link_in_ranking = page.locator("#ranking").get_by_role("link", name=first, exact=True)
            expect(link_in_ranking).to_have_count(0)
            expect(page.locator("#next")).to_contain_text("has no label")
            expect(page.locator("#vertex")).to_contain_text("is fraud, linked")
            expect(page.locator("#activity")).to_contain_text("Latest interactions")
            expect(page.locator("#drawing circle").first).to_be_visible()
            expect(page.locator("#alerts tr").nth(1)).to_be_visible()
            expect(page.locator("[data-key='1']")).to_have_attribute("aria-disabled", "false")
            page.screenshot(path=os.environ.get("SPINESTREAM_SCREENSHOT"))
            page.keyboard.press("u")
            expect(page.locator("#recorded")).to_have_text(f"{first} has no label again")
            page.set_viewport_size({"width": 360, "height": 700})
            page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        finally:
            demo.terminate()


def test_every_class_shows_and_text_is_escaped_only_where_it_could_mislead(serve, page, tmp_path):
    server = serve("--allow-writes", "--save-state", tmp_path / "state")
    shown_as_given = ["👩‍👩‍👧", "می\u200cخواهم", "全\u3000角"]
    misleading = "a\u202eb<i>"
    others = ["x" * 60 + "1", "x" * 60 + "2", *map(str, range(40))]
    classes = [*shown_as_given, *others, misleading]
    labels = [{"type": "label", "vertex": k, "label": label} for k, label in enumerate(classes)]
    server.post("a/b #é", *labels)
    server.post("other", {"type": "graph_update", "add_edges": [["a", "b"]]})
    page.goto(server.url)
    link = page.get_by_role("link", name="a/b #é")
    link.click()
    expect(page.locator("#classes tr")).to_have_count(len(labels) + 1)
    text = page.locator("#classes").text_content()
    assert all(label in text for label in shown_as_given)
    assert "a\\u202eb<i>" in text
    page.get_by_role("link", name="other").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("other")
    expect(page.get_by_role("link", name="other")).to_be_focused()
    server.post("other", {"type": "delete_graph"})
    expect(page.locator("#empty")).to_contain_text("has been deleted")


def test_a_score_is_a_percentage_only_if_it_is_a_probability(serve, page, tmp_path):
    server = serve("--allow-writes", "--save-state", tmp_path / "state")
    path = {"type": "graph_update", "add_edges": [[k, k + 1] for k in range(40)]}
    case = {"type": "label", "vertex": 0, "label": "fraud"}
    clear = {"type": "label", "vertex": 40, "label": "ok"}
    configure = {"type": "configure", "positive": "fraud"}
    server.post("cases", configure, path, case)
    server.post("sample", configure | {"labelling": "fixed"}, path, case, clear)

    page.goto(f"{server.url}#cases/20")
    summary = page.locator("#score")
    expect(summary).to_have_text(re.compile(r"^fraud score 0\.\d{3}$"))
    expect(page.locator("#ranking th").last).to_have_text("score")
    expect(page.locator("#ranking")).not_to_contain_text("%")
    page.goto(f"{server.url}#sample/20")
    expect(summary).to_have_text(re.compile(r"probability [\d.]+%$"))
    expect(page.locator("#ranking th").last).to_have_text("probability")
    expect(page.locator("#ranking td").last).to_contain_text("%")


def test_the_facts_that_weighed_are_shown_as_text(serve, page, tmp_path):
    server = serve("--allow-writes", "--save-state", tmp_path / "state")
    payments = [
        {
            "type": "interaction",
            "source": source,
            "target": target,
            "relation": "<b>x</b>",
            "time": 0,
        }
        for source, target in [("ann", "eve"), ("bob", "eve"), ("eve", "mal")]
    ]
    settings = {"type": "configure", "positive": "fraud", "labelling": "positive-only"}
    server.post("shop", settings, *payments, {"type": "label", "vertex": "mal", "label": "fraud"})
    page.goto(server.url)
    page.get_by_role("link", name="shop").click()
    page.locator("#ranking").get_by_role("link", name="eve").click()
    expect(page.locator("#vertex")).to_contain_text("received 2 interactions (<b>x</b>) this week")
