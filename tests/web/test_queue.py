"""The analyst's loop in a real browser: the queue, the alerts, the keyboard and a phone."""

from itertools import count

import pytest
from playwright.sync_api import expect

from local_server import Server

_NAMES = count()
CASES = {"type": "configure", "positive": "fraud"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    with Server(folder / "log", "--allow-writes", "--save-state", folder / "state") as started:
        yield started


@pytest.fixture
def open_graph(server, page):
    """Call to make a graph of some events and open its page. It returns the graph's name."""

    def open_graph(*events):
        name = f"g{next(_NAMES)}"
        server.post(name, *events)
        page.goto(f"{server.url}#{name}")
        return name

    return open_graph


def path(length):
    edges = [[f"a{k}", f"a{k + 1}"] for k in range(length - 1)]
    return {"type": "graph_update", "add_edges": edges}


def label(vertex, text):
    return {"type": "label", "vertex": vertex, "label": text}


def payment(source, target, amount=1, time=1772352300):
    event = {"type": "interaction", "source": source, "target": target, "relation": "pays"}
    return event | {"features": {"amount": amount}, "time": time}


def account(page):
    """Wait until the card can take a verdict, and return its vertex."""
    expect(page.locator("[data-key='1']")).to_have_attribute("aria-disabled", "false")
    return page.locator("#next a").inner_text()


def look_up(page, vertex):
    account(page)
    page.keyboard.press("/")
    page.keyboard.type(vertex)
    page.keyboard.press("Enter")
    expect(page.locator("#next a")).to_have_text(vertex)
    account(page)


def test_skipping_goes_through_the_whole_ranking_and_then_says_what_is_left(page, open_graph):
    open_graph(CASES, path(56), label("a0", "fraud"))
    first = account(page)
    skip_all = """() => {
        const skip = document.querySelector("[data-key='s']");
        while (skip.getAttribute("aria-disabled") === "false") skip.click();
        return document.getElementById("card").textContent.includes("skipped");
    }"""
    page.wait_for_function(skip_all)
    expect(page.locator("#card")).to_contain_text("Only the 55 that you skipped are left")
    expect(page.locator("#pager")).to_contain_text("51–55 of 55")
    page.get_by_role("button", name="Review them").click()
    assert account(page) == first


def test_the_list_pages_past_the_first_fetch(page, open_graph):
    open_graph(CASES, path(521), label("a0", "fraud"))
    account(page)
    for start in range(51, 521, 50):
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#ranking td").first).to_have_text(str(start))
    expect(page.locator("#pager")).to_contain_text("501–520 of 520")


def test_nothing_is_waiting_only_when_that_is_so(page, server, open_graph):
    failure = {"status": 503, "json": {"error": "too busy"}}
    page.route("**/rank?*", lambda request: request.fulfill(**failure))
    graph = open_graph(CASES, path(2), label("a0", "fraud"))
    expect(page.locator("#card")).to_contain_text("The ranking failed: too busy")
    page.unroute("**/rank?*")
    assert account(page) == "a1"
    page.keyboard.press("1")
    expect(page.locator("#card")).to_have_text("Nothing is waiting")
    server.post(graph, payment("a0", "7f3") | {"target_kind": "device"})
    expect(page.locator("#card")).to_contain_text("Not ranked: 1 with a kind")


def test_a_verdict_has_its_note_and_name_and_undo_takes_back_a_skip_first(page, server, open_graph):
    graph = open_graph(CASES, path(10), label("a0", "fraud"))
    first = account(page)
    page.keyboard.press("Tab")
    expect(page.get_by_label("Vertex id")).to_be_focused()
    page.get_by_label("Reviewing as").fill("<i>desk 2")
    page.keyboard.press("Enter")
    page.keyboard.press("n")
    page.keyboard.type("<b>1 call, unanswered")
    page.keyboard.press("Enter")
    page.keyboard.press("1")
    expect(page.locator("#recorded")).to_have_text(f"{first} is recorded as fraud")
    skipped = account(page)
    expect(page.get_by_label("Note")).to_have_value("")

    page.keyboard.press("s")
    assert account(page) != skipped
    page.keyboard.press("u")
    expect(page.locator("#next a")).to_have_text(skipped)
    [entry] = server.ask(graph, "history", id=first)["labels"]
    assert entry["label"] == "fraud"

    page.reload()
    expect(page.get_by_label("Reviewing as")).to_have_value("<i>desk 2")
    look_up(page, first)
    expect(page.locator("#history li")).to_contain_text("fraud by <i>desk 2")
    expect(page.locator("#history q")).to_have_text("<b>1 call, unanswered")
    page.keyboard.press("2")  # the look-up box has let go of the keys
    expect(page.locator("#recorded")).to_have_text(f"{first} is recorded as not fraud")


def test_alerts_are_what_is_above_the_line_now_and_a_new_one_is_signalled(page, server, open_graph):
    settings = CASES | {"alert_above": 0.7, "labelling": "fixed"}
    pairs = {"type": "graph_update", "add_edges": [[f"x{k}", f"y{k}"] for k in range(4)]}
    labels = [label("x0", "fraud"), label("x1", "fraud"), label("x2", "ok")]
    graph = open_graph(settings, pairs, *labels, label("x1", "ok"))
    alerts = page.locator("#alerts a")
    expect(alerts).to_have_text(["y0"])  # y1 raised one too, but has fallen back
    expect(page.locator("#new-alerts")).to_be_empty()

    server.post(graph, label("x3", "fraud"))
    expect(alerts).to_have_text(["y3", "y0"])
    expect(page).to_have_title("(1) spinestream")
    page.get_by_role("link", name="1 new alert").click()
    expect(page.locator("#next a")).to_have_text("y3")
    expect(page).to_have_title("spinestream")


def test_any_of_many_classes_can_be_given_and_ranked_and_explained(page, open_graph):
    classes = [f"c{k}" for k in range(1, 43)]
    open_graph(path(50), *(label(f"a{k}", name) for k, name in enumerate(sorted(classes))))
    expect(page.locator("#rank-label option")).to_have_text(classes)
    page.get_by_label("Class to rank by").select_option("c2")
    look_up(page, "a42")
    expect(page.locator("#vertex h3").first).to_contain_text("Why c2")
    expect(page.locator("#vertex")).to_contain_text("Predicted c9")
    page.get_by_text("All 42 classes").click()
    expect(page.locator("#all-classes button")).to_have_text(classes)
    page.get_by_role("button", name="c42", exact=True).click()
    expect(page.locator("#recorded")).to_have_text("a42 is recorded as c42")


def test_on_a_phone_a_tap_brings_up_the_account_with_what_it_did(page, open_graph):
    page.set_viewport_size({"width": 360, "height": 700})
    payments = [payment("ann", "eve", 1200.5), payment("eve", "mal"), payment("bob", "eve")]
    open_graph(CASES, *payments, label("mal", "fraud"))
    account(page)
    link = page.locator("#ranking").get_by_role("link", name="ann")
    assert link.bounding_box()["height"] >= 44
    link.click()
    expect(page.locator("#next a")).to_have_text("ann")
    expect(page.locator("#next")).to_be_in_viewport()
    expect(page.locator("[data-key='1']")).to_be_in_viewport()
    expect(page.locator("#activity .scrolls td")).to_have_text(
        ["2026-03-01 08:05", "pays", "→ to eve", "1,200.50"]
    )
    look_up(page, "eve")
    expect(page.locator("#drawing .received")).to_have_count(2)
    expect(page.locator("#drawing .sent")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_reopened_account_comes_up_with_what_has_changed(page, server, open_graph):
    frauds = [f"f{k}" for k in range(20)]
    ring = [[frauds[k - step], frauds[k]] for k in range(20) for step in (1, 2)]
    graph = open_graph(
        CASES,
        path(100),
        {"type": "graph_update", "add_edges": ring},
        *(label(fraud, "fraud") for fraud in frauds),
        label("a50", "ok"),
    )
    server.post(graph, {"type": "graph_update", "add_edges": [["a50", fraud] for fraud in frauds]})
    page.reload()
    assert account(page) == "a50"
    expect(page.locator("#ranking .entry").first).to_have_text("a50reopened")
    expect(page.locator("#reopened")).to_contain_text("20 new confirmed cases")
    ranked_score = page.locator("#ranking td").nth(2).inner_text()
    expect(page.locator("#score b")).to_have_text(ranked_score)
    expect(page.locator("#vertex")).to_contain_text("is fraud, linked directly")
    page.keyboard.press("2")
    expect(page.locator("#recorded")).to_have_text("a50 is recorded as ok")
    assert account(page) != "a50"


def test_a_wrong_token_is_said_to_be_wrong(serve, page, tmp_path):
    token = "0123456789abcdef"
    (tmp_path / "token").write_text(token)
    flags = ["--allow-writes", "--save-state", tmp_path / "state"]
    page.goto(serve(*flags, "--token-file", tmp_path / "token").url)
    field = page.locator("#login input")
    expect(field).to_be_visible()
    expect(page.locator("#login-error")).to_be_empty()
    field.fill("wrong")
    field.press("Enter")
    expect(page.locator("#login-error")).to_have_text("That is not this server's token.")
    field.fill(token)
    field.press("Enter")
    expect(page.locator("#empty")).to_contain_text("No graph yet")
