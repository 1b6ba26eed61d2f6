"""What the live views hold, fed by an engine with no broker."""

from stream_app.engine import Engine
from stream_app.events import Configure, DeleteGraph, Edge, GraphUpdate, Label, Query, Rejected, Report
from stream_app.monitor.board import MAX_GRAPHS, Board
from stream_app.monitor.repeats import Repeats
from stream_app.monitor.state import describe

TRIAL = GraphUpdate([Edge("a", "b")]), Label("a", "x"), Query("b"), Label("b", "x"), Report()


def outputs(*events):
    engine = Engine()
    return [output for event in events for output in engine.apply(event)]


def board_of(heard):
    board = Board(wanted=("default", "defualt"))
    for at, output in enumerate(heard):
        board.add(output, at)
    return board


def test_a_failovers_repeats_are_dropped():
    repeats, heard = Repeats(), outputs(*TRIAL)
    assert list(filter(repeats.is_new, heard[:2] + heard)) == heard


def test_a_deleted_graph_goes_and_leaves_nothing_to_its_successor():
    gone = describe(board_of(outputs(*TRIAL, DeleteGraph())), "default")
    assert (gone["graph"], gone["deleted"], gone["unheard"]) == (None, True, ["defualt"])
    again = describe(board_of(outputs(*TRIAL, DeleteGraph(), Label("c", "y"), Report())), "default")["graph"]
    assert ([curve["totals"].trials for curve in again["curves"]], again["predictions"]) == ([1, 1], [])


def test_the_served_learner_follows_configure():
    shown = describe(board_of(outputs(*TRIAL, Configure(["majority", "spine"]), Report())), None)["graph"]
    assert shown["served"] == "majority"


def test_rejections_are_grouped_by_cause_and_a_misspelt_graph_gets_no_tab():
    reasons = [f"weight -{k} on edge a-b is not above zero" for k in range(50)] + ["the record has no value"]
    rejected = [Rejected(reason, f"line {k}", "default") for k, reason in enumerate(reasons)]
    state = describe(board_of([*outputs(*TRIAL), *rejected, Rejected("bad", "line 99", "defualt")]), "default")
    assert [cause["count"] for cause in state["graph"]["rejections"]["causes"]] == [50, 1]
    assert ([graph["key"] for graph in state["graphs"]], state["strays"][0]["graph"]) == (["default"], "defualt")


def test_only_so_many_graphs_are_kept():
    board = board_of(outputs(*(GraphUpdate([Edge("a", "b")], graph=str(k)) for k in range(MAX_GRAPHS + 50))))
    assert set(board.panels) == set(map(str, range(50, MAX_GRAPHS + 50)))
