import random
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, parsed
from stream_app.engine import capacity, snapshot
from stream_app.errors import EventError
from stream_app.events import Edge, Features, GraphUpdate, Label, Query

DAY = 86_400
NOW = 1_772_352_300  # 2026-03-01T08:05:00Z


def add(model, edges, time):
    return model.engine.apply(GraphUpdate(parsed(edges), time=time))


def weights(graph):
    return {
        tuple(sorted((name, graph.names[other]))): weight
        for name, vertex in graph.index.items()
        for other, weight in zip(*(each.tolist() for each in graph.neighbours(vertex)), strict=True)
    }


@pytest.mark.parametrize(
    "time", [NOW, str(NOW), NOW * 1000, "2026-03-01T08:05:00", "2026-03-01T09:05:00+01:00"]
)
def test_spellings_of_one_moment(time):
    model = Driven(edge_lifetime="1d")
    add(model, "a-b", time)
    assert model.graph.now == NOW


@pytest.mark.parametrize("settings", [{}, {"edge_lifetime": "1d"}])
def test_a_time_that_cannot_be_read_is_refused(settings):
    model = Driven(**settings)
    with pytest.raises(EventError, match="time soon is neither"):
        add(model, "a-b", "soon")
    assert model.graph.edges == 0


def test_a_late_event_leaves_the_clock_and_counts_from_its_own_time():
    model = Driven(edge_lifetime=100)
    for edges, time in (
        ("a-b", NOW),
        ("b-c", NOW),
        ("c-d", NOW - 60),
        ("d-e", NOW - 100),
        ("e-f", None),
    ):
        add(model, edges, time)
    assert (model.graph.now, sorted(map("".join, weights(model.graph)))) == (
        NOW,
        ["ab", "bc", "cd", "ef"],
    )
    model.engine.apply(Query("a", time=NOW + 40))
    assert ("c", "d") not in weights(model.graph)


def pay(model, number, time):
    """The events of one record: an edge, the features of three vertices, and a query."""
    payer = f"payer{number}"
    add(model, f"{payer}-payee{number}", time)
    for vertex in (payer, f"payee{number}", "bank"):
        model.engine.apply(Features(vertex, {"x": 1.0}, time))
    model.engine.apply(Query(payer, time=time))


@pytest.mark.parametrize("lifetime", ["1d", "30d", "90d"])
@pytest.mark.parametrize("error", [28 * DAY, 120 * DAY, 36 * 365 * DAY])
@pytest.mark.parametrize("wrong", [{0}, {1}, {20}, {20, 21}, {10, 20, 30}])
def test_a_misdated_record_expires_nothing(lifetime, error, wrong):
    model = Driven(edge_lifetime=lifetime)
    for number in range(40):
        pay(model, number, NOW + 600 * number + error * (number in wrong))
    assert (model.graph.edges, model.graph.now, model.counts().late_edges) == (
        40,
        NOW + 600 * 39,
        0,
    )


def test_events_that_say_they_share_a_record_are_one_witness():
    model = Driven(edge_lifetime="7d")
    for number in range(5):
        add(model, f"a{number}-b{number}", NOW + number)
    for number in range(8):
        model.engine.apply(
            GraphUpdate(parsed(f"x-y{number}"), time=NOW + 30 * DAY, same_record=number > 0)
        )
    assert (model.graph.edges, model.graph.now) == (13, NOW + 4)


@pytest.mark.parametrize("step", [0, 600])
def test_a_real_pause_is_believed_at_the_third_record(step):
    model = Driven(edge_lifetime="30d")
    for number in range(10):
        pay(model, number, NOW + step * number)
    for number in range(10, 13):
        pay(model, number, NOW + 120 * DAY + step * number)
    assert sorted(payer for _, payer in weights(model.graph)) == ["payer10", "payer11", "payer12"]


def test_a_slow_stream_ages_by_its_own_times():
    model = Driven(edge_lifetime="30d")
    for number in range(8):
        add(model, f"a{number}-b{number}", NOW + 40 * DAY * number)
        if number >= 2:
            assert list(weights(model.graph)) == [(f"a{number}", f"b{number}")]


def test_a_clock_that_several_wrong_records_moved_comes_back():
    model = Driven(edge_lifetime="7d")
    for number in range(60):
        pay(model, number, NOW + number + 120 * DAY * (10 <= number < 15))
    assert model.graph.now == NOW + 59
    assert ("payee59", "payer59") in weights(model.graph)


def test_edges_that_arrive_too_old_are_counted_and_reported():
    model = Driven(edge_lifetime="7d")
    for number in range(5):
        add(model, f"a{number}-b{number}", NOW + number)
    add(model, "p-q q-r", NOW - 8 * DAY)
    counts = snapshot.load(snapshot.dump(model.engine)).counts("default")[0]
    assert (counts.edges, counts.late_edges) == (5, 2)
    assert "2 edges were older than edge_lifetime" in counts.warnings[0]


@pytest.mark.parametrize(
    "settings", [{}, {"labelling": "changing"}, {"positive": "fraud"}, {"edge_lifetime": "30d"}]
)
@pytest.mark.parametrize("latest", ["ok", None])
def test_the_latest_label_by_time_stands(settings, latest):
    model = Driven("a-b", "auto", "spine", **settings)
    model.engine.apply(Label("a", latest, time="2026-03-10"))
    engine = snapshot.load(snapshot.dump(model.engine))
    engine.apply(Label("a", "fraud", time="2026-03-01"))
    graph = engine.graphs["default"].graph
    assert graph.label_of("a") == latest
    engine.apply(Label("a", "fraud", time="2026-03-11"))
    assert graph.label_of("a") == "fraud"


def test_a_label_without_a_time_happens_at_the_clock():
    model = Driven()
    add(model, "a-b", "2026-03-10")
    model.tell(a="ok")
    model.engine.apply(Label("a", "fraud", time="2026-03-01"))
    assert (model.graph.label_of("a"), model.counts().late_labels) == ("ok", 1)


def test_a_misdated_label_holds_back_no_other():
    model = Driven()
    for number in range(5):
        add(model, f"a-b{number}", NOW + number)
    model.engine.apply(Label("a", "ok", time="2062-03-01"))
    model.engine.apply(Label("a", "fraud", time=NOW + 10))
    assert model.graph.label_of("a") == "fraud"


@pytest.mark.parametrize(("erased", "mistakes"), [(False, 0), (True, 1)])
def test_an_answer_is_scored_after_its_vertex_has_aged_out_unless_that_was_erased(erased, mistakes):
    model = Driven(edge_lifetime=10)
    add(model, "a-b", NOW)
    model.tell(scored=False, a="fraud")
    assert model.ask("b").label == "fraud"
    add(model, "c-d", NOW + 11)
    assert "b" not in model.graph.index
    model.engine.apply(GraphUpdate(remove_vertices=["b"] if erased else []))
    model.tell(b="fraud")
    assert (model.counts().trials, model.counts().mistakes) == (1, mistakes)


@given(st.integers(0, 10**6), st.sampled_from(["sum", "replace"]))
def test_the_graph_is_always_the_additions_of_the_last_lifetime(seed, repeated):
    draw = random.Random(seed)
    model = Driven(edge_lifetime=20, repeated_edges=repeated)
    additions = []
    now = NOW
    for _ in range(150):
        now += draw.choice((0, 1, 3))
        additions.append((now, tuple(sorted(draw.sample("abcdefghi", 2))), draw.randint(1, 9)))
        model.engine.apply(GraphUpdate([Edge(*additions[-1][1], additions[-1][2])], time=now))
        expected = defaultdict(int)
        for time, ends, weight in additions:
            if time > now - 20:
                expected[ends] = weight + expected[ends] * (repeated == "sum")
        assert weights(model.graph) == expected
        assert set(model.graph.index) == {name for ends in expected for name in ends}
    # Which holds the spine to a spanning tree's preorder.
    snapshot.load(snapshot.dump(model.engine))


def test_memory_is_flat_over_ten_lifetimes_of_new_ids():
    model = Driven("", "auto", edge_lifetime=300, limits={"unanswered": 300})
    sizes = []
    for k in range(3600):
        add(model, f"v{k}-v{k + 1}", NOW + k)
        model.engine.apply(Features(f"v{k}", {"id": f"v{k}"}, NOW + k))
        model.ask(f"v{k}")
        if k % 300 == 299:
            state = model.engine.graphs["default"]
            sizes.append(
                (capacity.memory(state), len(snapshot.dump(model.engine)), len(state.graph.names))
            )
    for early, late in zip(map(max, zip(*sizes[1:4], strict=True)), sizes[-1], strict=True):
        assert late <= 1.25 * early


def test_a_label_keeps_its_vertex():
    model = Driven(edge_lifetime=10)
    add(model, "a-b", NOW)
    model.tell(a="x")
    add(model, "c-d", NOW + 11)
    assert sorted(model.graph.index) == ["a", "c", "d"]


@pytest.mark.parametrize(
    "flags", [("--repeated-edges", "sum"), ("--repeated-edges", "sum", "--edge-lifetime", "10s")]
)
def test_a_file_adds_up_and_ages_as_a_stream_does(cli, tmp_path, flags):
    rows = [("a", "b", 1, 0), ("b", "a", 2, 5), ("b", "c", 4, 6), ("a", "b", 8, 12)]
    (tmp_path / "e.csv").write_text(
        "source,target,weight,time\n" + "".join(f"{a},{b},{w},{t}\n" for a, b, w, t in rows)
    )
    assert (
        cli("replay", "--edges", tmp_path / "e.csv", *flags, "--save-state", tmp_path / "s").status
        == 0
    )
    graph = snapshot.load((tmp_path / "s").read_bytes()).graphs["default"].graph
    assert weights(graph) == {("a", "b"): 11 if len(flags) == 2 else 10, ("b", "c"): 4}


def test_under_changing_every_label_is_a_trial_and_other_learners_repeat_the_last():
    model = Driven("a-b", "auto", "spine", labelling="changing")
    for step in range(200):
        answer = model.trial("a", "xy"[step % 2])
    assert (answer.basis, answer.by) == ("graph", {"auto": "y", "spine": "x"})
    assert (model.counts(0).trials, model.counts(1).mistakes) == (200, 200)
    assert model.counts(0).mistakes < 20
    assert not model.engine.graphs["default"].bounds_apply


def test_a_label_scores_the_latest_answer_that_is_not_later_than_itself():
    model = Driven("a-b", labelling="changing")
    apply = model.engine.apply
    apply(Label("a", "x", False, NOW))
    assert apply(Query("b", time=NOW + 1))[0].label == "x"
    apply(Label("a", "y", False, NOW + 2))
    assert apply(Query("b", time=NOW + 3))[0].label == "y"
    apply(Label("b", "x", time=NOW + 2))
    apply(Label("b", "y", time=NOW + 4))
    assert (model.counts().trials, model.counts().mistakes) == (2, 0)


def test_positives_alone_give_scores_and_claim_no_error_rate():
    model = Driven(
        " ".join(f"v{k}-v{k + 1}" for k in range(200)),
        "auto",
        labelling="positive-only",
        positive="bad",
    )
    for k in range(0, 40, 2):
        model.trial(f"v{k}", "bad")
    near = model.ask("v21")
    far = model.ask("v150")
    counts = model.counts()
    assert (near.label, near.confidence, near.top, far.label) == (None, None, None, None)
    assert near.score > far.score
    assert (counts.trials, counts.mistakes, counts.confirmed.cases) == (0, 0, 20)
    assert counts.confirmed.median_place < 0.25


def test_many_labels_of_one_class_bring_a_warning_that_names_the_setting():
    model = Driven("a-b", "auto")
    model.tell(**{f"v{k}": "fraud" for k in range(30)})
    assert "positive-only" in model.counts().warnings[0]
    model.tell(a="ok")
    assert not model.counts().warnings
