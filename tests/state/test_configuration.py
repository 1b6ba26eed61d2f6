from stream_app.engine import Engine, snapshot
from stream_app.events import Configure, GraphUpdate, Label
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.state.configuration import Overrides, context_of, set_up
from stream_app.state.learning import read_for_graph


def saved_engine():
    engine = Engine()
    engine.apply(Configure(["spine"], window=7, repeated_edges="sum", graph="first"))
    engine.apply(Label("a", "ok", graph="first"))
    engine.apply(Configure(["majority"], graph="second"))
    engine.apply(GraphUpdate(add_vertices=["b"], graph="second"))
    return engine


def test_a_restored_engine_that_is_asked_for_nothing_is_left_as_it_was():
    engine = saved_engine()
    before = snapshot.dump(engine)
    set_up(engine, Overrides(), restored=True, graph="first")
    assert snapshot.dump(engine) == before


def test_overrides_reach_every_restored_graph_and_leave_the_rest_alone():
    engine = saved_engine()
    overrides = Overrides(settings={"positive": "fraud"}, limits={"graphs": 5, "vertices": 9})
    set_up(engine, overrides, restored=True, graph="first")
    for state in engine.graphs.values():
        assert state.graph.settings.positive == "fraud"
        assert state.limits.vertices == 9
    assert engine.defaults.limits.graphs == 5
    assert engine.graphs["first"].trials.window == 7
    assert list(engine.graphs["second"].trials.learners) == ["majority"]
    assert list(context_of(engine, "first").classes) == ["ok"]


def test_files_are_read_by_the_settings_that_their_graph_has_or_will_begin_with(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("source,target,weight\na,b,2\na,b,3\n")
    engine = saved_engine()

    def weights(graph):
        dataset = read_for_graph(engine, graph, DatasetFiles(edges=path), lambda _: None)
        return dataset.edges.weights.tolist()

    assert weights("first") == [5]
    assert weights("second") == [3]
    assert weights("new") == [3]
    set_up(engine, Overrides(window=9), restored=True, graph="first")  # new graphs take after it
    assert weights("new") == [5]
