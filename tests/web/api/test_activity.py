"""What a vertex has done, what labels it has had, and which way its edges point."""

import pytest

from local_server import Server
from stream_app.events import Interaction
from stream_app.graph.labelled import LabelledGraph
from stream_app.web.host.activity import PER_VERTEX, LatestInteractions

START = 1_772_323_200  # 2026-03-01


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Ann has paid Bob 30 times, which the file lists newest first. Cat has refunded her once."""
    folder = tmp_path_factory.mktemp("activity")
    rows = [f"ann,bob,pays,{k},{START + k}" for k in range(30, 0, -1)]
    rows += [f"cat,ann,refunds,,{START}", f"bob,cat,pays,2,{START}"]
    (folder / "edges.csv").write_text("\n".join(["source,target,relation,amount,time", *rows]))
    flags = "--edges", folder / "edges.csv", "--allow-writes", "--save-state", folder / "state"
    with Server(folder / "log", *flags) as started:
        yield started


def pays(source, target, **fields):
    return {"type": "interaction", "source": source, "target": target} | fields


def test_a_files_latest_rows_are_listed_and_all_are_in_the_totals(server):
    activity = server.ask("default", "activity", id="ann")
    amounts = [each["features"]["amount"] for each in activity["interactions"]]
    assert amounts == list(range(30, 30 - PER_VERTEX, -1))
    totals = {(each["direction"], each["relation"]): each for each in activity["totals"]}
    paid = totals["out", "pays"]
    assert (paid["count"], paid["first"], paid["last"]) == (30, START + 1, START + 30)
    assert paid["features"] == {"amount": {"count": 30, "total": 465, "least": 1, "greatest": 30}}
    assert totals["in", "refunds"]["features"] == {}
    assert len(server.ask("default", "activity", id="cat")["interactions"]) == 2


def test_neighbours_have_direction_and_relations(server):
    around = server.ask("default", "neighbours", id="ann")
    edges = {n["vertex"]: (n["direction"], n["sent"], n["received"]) for n in around["neighbours"]}
    assert edges == {"bob": ("out", ["pays"], []), "cat": ("in", [], ["refunds"])}
    assert around["arrows"] == [["bob", "cat", ["pays"]]]


def test_written_interactions_are_listed_until_their_vertex_or_graph_goes(server):
    def listed(vertex):
        return server.ask("g", "activity", id=vertex)["interactions"]

    first = pays("a", "b", features={"amount": 5}, time="2026-03-01T00:00:00Z")
    assert server.post("g", first, pays("b", "a"), pays("a", "c", time="never"))[0] == 422
    seen = {"partner": "b", "partner_label": None, "relation": None, "time": START}
    assert listed("a") == [
        seen | {"direction": "in", "features": {}},
        seen | {"direction": "out", "features": {"amount": 5}},
    ]
    assert server.ask("g", "neighbours", id="a")["neighbours"][0]["direction"] == "both"

    server.post("g", {"type": "graph_update", "remove_vertices": ["b"]})
    assert listed("a") == []
    server.post("g", {"type": "graph_update", "add_vertices": ["b"]})
    assert listed("a") == listed("b") == []
    server.post("g", first, {"type": "delete_graph"}, pays("b", "a"))
    assert len(listed("a")) == 1


def test_a_vertexs_labels_are_listed_oldest_first(server):
    verdict = {"label": "ok", "by": "desk 2", "note": "called her", "time": START + 40}
    label = {"type": "label", "vertex": "a"}
    server.post("h", pays("a", "b"), label | verdict, label | {"label": None})
    given, withdrawn = server.ask("h", "history", id="a")["labels"]
    assert given == verdict | {"score": None}
    assert withdrawn["label"] is None
    assert server.ask("h", "history", id="b")["labels"] == []
    assert server.ask("h", "history", id="nobody")["status"] == 404


def test_past_the_limit_the_quietest_vertices_lose_their_interactions():
    graph = LabelledGraph()
    graph.add_vertex("hub")
    latest = LatestInteractions(max_bytes=20_000)
    for k in range(100):
        latest.add(Interaction(f"v{k}", "hub"), now=None)
    assert latest.of("default", graph, "v0") == []
    assert len(latest.of("default", graph, "v99")) == 1
