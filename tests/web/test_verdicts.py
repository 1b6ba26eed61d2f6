"""Verdicts given in two tabs of a real browser, over a slow and a failing network."""

from itertools import count

import pytest
from playwright.sync_api import expect

from local_server import Server

_NAMES = count()


class Tab:
    """A reviewer's tab. `posts` has the events that it has sent."""

    def __init__(self, page, address):
        self.page = page
        self.card = page.locator("#next a")
        self.status = page.locator("#recorded")
        self.posts = []
        page.on("request", self._note)
        page.goto(address)

    def _note(self, request):
        if request.method == "POST":
            self.posts.append(request.post_data_json)

    def account(self):
        """Wait until the card can take a verdict, and return its vertex."""
        expect(self.page.locator("[data-key='1']")).to_have_attribute("aria-disabled", "false")
        return self.card.inner_text()

    def give(self, key, label):
        """Press a key, wait until its label is recorded, and return the vertex that got it."""
        account = self.account()
        self.page.keyboard.press(key)
        expect(self.status).to_have_text(f"{account} is recorded as {label}")
        return account

    def press(self, key, status):
        """Press a key, and wait until the status line holds some text."""
        self.account()
        self.page.keyboard.press(key)
        expect(self.status).to_contain_text(status)

    def hold(self, route):
        """Keep back the requests to a route, until the function that this returns is called."""
        held = []
        pattern = f"**/{route}?*"
        self.page.route(pattern, lambda request: held.append(request))

        def release():
            self.page.route(pattern, lambda request: request.continue_())
            for request in held:
                request.continue_()

        return release

    def lose_next_post(self, applied):
        """Lose the next write's reply if it is to be `applied`, or else the request itself."""

        def lose(request):
            if applied:
                request.fetch()
            request.abort()

        self.page.route("**/events?*", lose, times=1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    with Server(folder / "log", "--allow-writes", "--save-state", folder / "state") as started:
        yield started


@pytest.fixture
def graph(server):
    """A path of 30 accounts, with one chargeback and no clear."""
    name = f"g{next(_NAMES)}"
    path = {"type": "graph_update", "add_edges": [[f"a{k}", f"a{k + 1}"] for k in range(29)]}
    server.post(name, {"type": "configure", "positive": "fraud"}, path, label("a0", "fraud"))
    return name


@pytest.fixture
def stored(server, graph):
    """Call for every label of the graph."""

    def labels():
        around = (server.ask(graph, "neighbours", id=f"a{k}", k=1) for k in range(30))
        return {one["vertex"]: one["label"] for one in around if one.get("label") is not None}

    return labels


@pytest.fixture
def tab(page, server, graph):
    return Tab(page, f"{server.url}#{graph}")


@pytest.fixture
def colleague(page, server, graph):
    faults = []
    other = page.context.browser.new_page()
    other.on("pageerror", lambda fault: faults.append(fault))
    yield Tab(other, f"{server.url}#{graph}")
    assert faults == []


def label(vertex, text):
    return {"type": "label", "vertex": vertex, "label": text}


def test_two_reviewers_overwrite_each_other_only_when_they_ask_to(tab, colleague, stored):
    shared = colleague.account()
    assert tab.give("1", "fraud") == shared
    expect(colleague.page.locator("#next")).to_contain_text(
        f"{shared} · meanwhile it is labelled fraud"
    )
    for _ in range(2):
        colleague.press("2", f"Not recorded: meanwhile {shared} is labelled fraud")
        assert colleague.account() == shared
    assert stored()[shared] == "fraud"

    colleague.press("r", f"{shared} is recorded as not fraud")
    tab.press("u", f"Not undone: meanwhile {shared} is labelled not fraud")
    assert stored()[shared] == "not fraud"
    colleague.press("u", f"{shared} is labelled fraud again")
    assert stored() == {"a0": "fraud", shared: "fraud"}


def test_an_old_list_brings_up_no_account_that_a_colleague_has_judged(tab, colleague, stored):
    first = colleague.account()
    colleague.hold("rank")
    tab.account()
    tab.hold("rank")
    judged = [tab.give("1", "fraud") for _ in range(3)]
    assert judged[0] == first
    colleague.page.keyboard.press("s")
    cleared = colleague.give("2", "not fraud")
    assert stored() == dict.fromkeys(["a0", *judged], "fraud") | {cleared: "not fraud"}


def test_a_slow_network_takes_no_verdict_for_an_account_that_is_not_drawn(tab, stored):
    first = tab.account()
    release_post = tab.hold("events")
    release_vertex = tab.hold("vertex")
    for key in "12su":
        tab.page.keyboard.press(key)
    expect(tab.status).to_have_text("Sending…")
    expect(tab.card).to_have_text(first)

    release_post()
    expect(tab.status).to_have_text(f"{first} is recorded as fraud")
    expect(tab.page.locator("[data-key='s']")).to_have_attribute("aria-disabled", "false")
    expect(tab.card).to_have_count(0)
    tab.page.keyboard.press("2")
    release_vertex()
    second = tab.account()
    expect(tab.page.locator("#drawing")).to_contain_text(second)
    assert len(tab.posts) == 1
    assert stored() == {"a0": "fraud", first: "fraud"}


def test_a_double_click_is_one_verdict_and_a_key_keeps_its_class(tab, server, graph, stored):
    first = tab.account()
    tab.page.locator("[data-key='2']").hover()
    tab.page.mouse.down()
    tab.page.mouse.up()
    expect(tab.status).to_have_text(f"{first} is recorded as not fraud")
    tab.account()
    tab.page.mouse.down(click_count=2)  # a slow double click, which ends after the next is drawn
    tab.page.mouse.up(click_count=2)

    others = {f"a{k}": "aaa" for k in range(15, 25)}
    server.post(graph, *(label(vertex, text) for vertex, text in others.items()))
    expect(tab.page.locator("[data-key='3']")).to_have_text("3 aaa")
    tab.page.keyboard.press("s")
    cleared = [first, *(tab.give("2", "not fraud") for _ in range(3))]
    assert stored() == {"a0": "fraud"} | others | dict.fromkeys(cleared, "not fraud")
    tab.page.reload()
    expect(tab.page.locator("[data-key='2']")).to_have_text("2 not fraud")


@pytest.mark.parametrize("applied", [False, True], ids=["request lost", "reply lost"])
def test_a_retry_lands_on_the_same_account_and_undoes_no_other(tab, stored, applied):
    first = tab.give("1", "fraud")
    second = tab.account()
    tab.hold("state")  # so the page cannot learn the outcome by itself
    tab.hold("vertex")
    tab.lose_next_post(applied)
    tab.press("2", "Not confirmed")
    assert (second in stored()) == applied
    assert tab.give("2", "not fraud") == second
    assert stored() == {"a0": "fraud", first: "fraud", second: "not fraud"}

    undo = tab.page.locator("[data-key='u']")
    tab.lose_next_post(applied)
    for status in ("Not confirmed", f"{second} has no label again"):
        expect(undo).to_have_attribute("aria-disabled", "false")
        tab.page.keyboard.press("u")
        expect(tab.status).to_contain_text(status)
    assert stored() == {"a0": "fraud", first: "fraud"}


def test_a_verdict_whose_reply_was_lost_is_seen_to_be_recorded_and_the_card_stays(tab, stored):
    tab.lose_next_post(applied=True)
    first = tab.give("1", "fraud")
    assert tab.account() == first
    tab.page.keyboard.press("1")
    assert tab.account() != first
    assert len(tab.posts) == 1
    tab.press("u", f"{first} has no label again")
    assert stored() == {"a0": "fraud"}


def test_undo_restores_a_chargeback_or_a_clear(tab, server, graph, stored):
    server.post(graph, {"type": "configure", "labelling": "positive-only"}, label("a9", "ok"))
    before = stored()
    for account, verdict in (("a0", "not fraud"), ("a9", "fraud")):
        tab.page.evaluate("hash => location.hash = hash", f"{graph}/{account}")
        expect(tab.page.locator("#next")).to_contain_text(
            f"{account} · it is labelled {before[account]}"
        )
        expect(tab.page.locator("#vertex")).to_contain_text(f"its own label, {before[account]}")
        tab.account()
        tab.page.get_by_label("Another label").fill(verdict)
        tab.page.keyboard.press("Enter")
        expect(tab.status).to_have_text(f"{account} is recorded as {verdict}")
        tab.press("u", f"{account} is labelled {before[account]} again")
    assert stored() == before


def test_a_refused_verdict_stays_on_its_account_and_none_creates_a_vertex(tab, server, graph):
    first = tab.account()
    server.post(graph, {"type": "configure", "limits": {"classes": 1}})
    tab.press("2", f"Not recorded: {first}: ")
    assert tab.account() == first

    tab.hold("state")
    tab.hold("vertex")
    server.post(graph, {"type": "graph_update", "remove_vertices": [first]})
    tab.press("1", "has no vertex")
    assert server.ask(graph, "neighbours", id=first)["status"] == 404


def test_an_id_that_does_not_exist_takes_no_verdict(tab, graph):
    tab.account()
    tab.page.evaluate("hash => location.hash = hash", f"{graph}/nobody")
    expect(tab.page.locator("#card")).to_contain_text("No such vertex")
    tab.page.keyboard.press("1")
    expect(tab.status).to_be_empty()
    assert tab.posts == []
