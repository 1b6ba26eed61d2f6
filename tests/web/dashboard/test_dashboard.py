"""What the live views hold, fed by an engine with no broker."""

from rich.console import Console

from stream_app.engine import Engine
from stream_app.events import (
    Configure,
    DeleteGraph,
    Edge,
    GraphUpdate,
    Label,
    Query,
    Rejected,
    Report,
)
from stream_app.web.dashboard.dashboard import MAX_GRAPHS, Dashboard
from stream_app.web.dashboard.duplicates import DuplicateFilter
from stream_app.web.dashboard.page_state import describe
from stream_app.web.dashboard.rejections import MAX_CAUSES
from stream_app.web.dashboard.terminal import render

TRIAL = GraphUpdate([Edge("a", "b")]), Label("a", "x"), Query("b"), Label("b", "x"), Report()


def outputs_of(*events):
    engine = Engine()
    return [output for event in events for output in engine.apply(event)]


def dashboard_of(outputs):
    """Each output is one second after the last. One of the wanted graphs is misspelt."""
    dashboard = Dashboard(wanted=("default", "defualt"))
    for at, output in enumerate(outputs):
        dashboard.add(output, at)
    return dashboard


def small_graphs(count):
    return outputs_of(*(GraphUpdate([Edge("a", "b")], graph=str(k)) for k in range(count)))


def test_a_failovers_repeats_are_dropped():
    outputs = [Rejected("bad", "line 1"), *outputs_of(*TRIAL)]
    with_repeats = outputs[:3] + outputs
    assert list(filter(DuplicateFilter().is_new, with_repeats)) == outputs


def test_a_deleted_graph_goes():
    state = describe(dashboard_of(outputs_of(*TRIAL, DeleteGraph())), "default")
    assert state["graph"] is None
    assert state["deleted"]
    assert state["unheard"] == ["defualt"]


def test_a_deleted_graph_leaves_nothing_to_the_next_of_its_name():
    outputs = outputs_of(*TRIAL, DeleteGraph(), Label("c", "y"), Report())
    graph = describe(dashboard_of(outputs), "default")["graph"]
    assert [curve["totals"].trials for curve in graph["curves"]] == [1, 1]
    assert graph["predictions"] == []


def test_the_served_learner_follows_configure():
    outputs = outputs_of(*TRIAL, Configure(["majority", "spine"]), Report())
    graph = describe(dashboard_of(outputs), None)["graph"]
    assert graph["served"] == "majority"


def test_rejections_are_grouped_by_cause_and_a_misspelt_graph_gets_no_tab():
    reasons = [f"weight -{k} on edge a-b is not above zero" for k in range(50)]
    reasons.append("the record has no value")
    rejections = [Rejected(reason, f"line {k}", "default") for k, reason in enumerate(reasons)]
    rejections.append(Rejected("bad", "line 99", "defualt"))
    state = describe(dashboard_of([*outputs_of(*TRIAL), *rejections]), "default")
    assert [cause["count"] for cause in state["graph"]["rejections"]["causes"]] == [50, 1]
    assert [graph["key"] for graph in state["graphs"]] == ["default"]
    assert [stray["graph"] for stray in state["strays"]] == ["defualt"]


def test_only_the_most_recently_active_graphs_are_kept():
    dashboard = dashboard_of(small_graphs(MAX_GRAPHS + 50))
    assert set(dashboard.panels) == {str(k) for k in range(50, MAX_GRAPHS + 50)}


def test_a_graph_that_lost_its_panel_is_known_and_says_from_when_it_counts():
    outputs = small_graphs(MAX_GRAPHS + 50)
    dashboard = dashboard_of(outputs)
    state = describe(dashboard, "7")
    assert (state["graph"], state["evicted"], state["unlisted"]) == (None, True, 50)
    dashboard.add(outputs[7], 1000)
    assert describe(dashboard, "7")["graph"]["since"]["predictions"] == 7


def test_causes_that_drop_out_are_counted():
    rejections = [Rejected("x" * k, f"line {k}", "default") for k in range(1, MAX_CAUSES + 6)]
    shown = describe(dashboard_of([*outputs_of(*TRIAL), *rejections]), None)["graph"]["rejections"]
    assert (shown["count"], shown["of_other_causes"]) == (MAX_CAUSES + 5, 5)


def test_a_deleted_graphs_rejections_go_in_whatever_order_the_topics_are_read():
    timed = [(output, 2) for output in outputs_of(*TRIAL, DeleteGraph(), *TRIAL)]
    rejections = [(Rejected("old", "1", "default"), 1), (Rejected("new", "2", "default"), 3)]
    for order in (timed + rejections, rejections + timed):
        dashboard = Dashboard()
        for output, at in order:
            dashboard.add(output, at)
        shown = describe(dashboard, "default")["graph"]["rejections"]
        assert [cause["cause"] for cause in shown["causes"]] == ["new"]
        assert (shown["count"], shown["since"]) == (1, 2)


def test_a_late_learner_is_not_the_best_for_having_missed_the_hard_trials():
    path = GraphUpdate([Edge(str(k), str(k + 1)) for k in range(20)])
    labels = [Label(str(k), "x" if k < 3 else "y") for k in range(20)]
    first = Configure(["majority", "spine"])
    later = Configure(["majority", "spine", "auto"])
    outputs = outputs_of(first, path, *labels[:15], later, *labels[15:], Report())
    graph = describe(dashboard_of(outputs), None)["graph"]
    assert [curve["missed"] for curve in graph["curves"]] == [0, 0, 15]
    assert graph["curves"][2]["totals"].mistakes == 0
    assert graph["best"] == "spine"


def test_the_table_fits_its_terminal_and_counts_the_graphs_left_out():
    dashboard = dashboard_of([*small_graphs(40), *outputs_of(*TRIAL), Rejected("[red]", "line 1")])
    console = Console(width=120)
    with console.capture() as capture:
        console.print(render(dashboard, height=24))
    screen = capture.get()
    assert len(screen.splitlines()) <= 24
    assert "more; choose with --graph" in screen
    assert "1 like: [red] (line 1)" in screen
