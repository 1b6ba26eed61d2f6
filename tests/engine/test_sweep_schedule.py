"""Which graph is swept when."""

from stream_app.engine import Engine
from stream_app.engine.sweep_schedule import SURVEY_SECONDS, SweepSchedule
from stream_app.events import Configure, Edge, GraphUpdate, Label, Query, Sweep


def engine_with(**thresholds):
    engine = Engine()
    for name, threshold in thresholds.items():
        engine.apply(Configure(["spine"], positive="bad", alert_above=threshold, graph=name))
        engine.apply(GraphUpdate([Edge("hub", str(leaf)) for leaf in range(1000)], graph=name))
        engine.apply(Label("hub", "bad", graph=name))
    return engine


def sweeps_in_one_survey(schedule, engine, number):
    now = number * SURVEY_SECONDS
    names = []
    while schedule.is_due(now):
        name = schedule.next_graph(engine, now)
        if name is not None:
            engine.apply(Sweep(graph=name))
            names.append(name)
    return names


def test_an_idle_graph_is_swept_whole_beside_a_busy_one_and_then_left_alone():
    engine = engine_with(busy=0.5, idle=0.5, plain=None)
    schedule = SweepSchedule()
    surveys = []
    for number in range(4):
        engine.apply(GraphUpdate(add_vertices=[f"new{number}"], graph="busy"))
        engine.apply(Query("0", graph="idle"))
        surveys.append(sweeps_in_one_survey(schedule, engine, number))
    assert len(surveys[0]) == 1
    assert surveys[1].count("busy") == 1
    assert surveys[1].count("idle") >= 3
    assert surveys[2:] == [["busy"], ["busy"]]
    assert not engine.needs_sweep("idle")


def test_graphs_that_keep_changing_take_turns():
    engine = engine_with(first=0.5, second=0.5)
    schedule = SweepSchedule()
    names = []
    for number in range(4):
        for graph in engine.graphs:
            engine.apply(GraphUpdate(add_vertices=[f"new{number}"], graph=graph))
        names += sweeps_in_one_survey(schedule, engine, number)
    assert sorted(names) == ["first", "first", "second", "second"]
