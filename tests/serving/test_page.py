"""The page of `serve`, in a real browser. Set SPINESTREAM_SCREENSHOT to a file name to keep a picture of the demo."""

import os
import subprocess
import sys

from playwright.sync_api import expect


def test_the_demo_has_a_queue_in_which_a_verdict_is_one_key(page):
    with subprocess.Popen([sys.executable, "-m", "stream_app", "demo", "--web"], stdout=subprocess.PIPE) as demo:
        try:
            page.goto(demo.stdout.readline().decode().strip())
            first = page.locator("#next a").inner_text()
            expect(page.locator("#ranking tr")).to_have_count(51)
            page.keyboard.press("1")
            expect(page.locator("#recorded")).to_have_text(f"{first} is recorded as fraud")
            expect(page.locator("#ranking").get_by_role("link", name=first, exact=True)).to_have_count(0)
            expect(page.locator("#vertex")).to_contain_text("labelled vertex")
            expect(page.locator("#drawing circle").first).to_be_visible()
            expect(page.locator("#alerts tr").nth(1)).to_be_visible()
            page.screenshot(path=os.environ.get("SPINESTREAM_SCREENSHOT"))
            page.keyboard.press("u")
            expect(page.locator("#recorded")).to_have_text(f"{first} has no label again")
            page.set_viewport_size({"width": 360, "height": 700})
            page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        finally:
            demo.terminate()


def test_every_class_shows_and_text_is_escaped_only_where_it_could_mislead(serve, page, tmp_path):
    server = serve("--allow-writes", "--save-state", tmp_path / "state")
    kept = ["👩‍👩‍👧", "می\u200cخواهم", "全\u3000角", "x" * 60 + "1", "x" * 60 + "2", *map(str, range(40))]
    labels = [{"type": "label", "vertex": k, "label": label} for k, label in enumerate([*kept, "a\u202eb<i>"])]
    server.post("a/b #é", *labels)
    server.post("other", {"type": "graph_update", "add_edges": [["a", "b"]]})
    page.goto(server.url)
    link = page.get_by_role("link", name="a/b #é")
    link.click()
    expect(page.locator("#classes tr")).to_have_count(len(labels) + 1)
    text = page.locator("#classes").text_content()
    assert all(label in text for label in (*kept[:3], "a\\u202eb<i>"))
    page.get_by_role("link", name="other").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("other")
    expect(page.get_by_role("link", name="other")).to_be_focused()
    server.post("other", {"type": "delete_graph"})
    expect(page.locator("#empty")).to_contain_text("has been deleted")
