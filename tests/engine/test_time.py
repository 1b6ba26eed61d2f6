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


@pytest.mark.parametrize("time", [NOW, str(NOW), NOW * 1000, "2026-03-01T08:05:00", "2026-03-01T09:05:00+01:00"])
def test_spellings_of_one_moment(time):
    add(model := Driven(edge_lifetime="1d"), "a-b", time)
    assert model.graph.now == NOW


def test_a_bad_time_is_ignored_until_a_setting_needs_it():
    assert add(Driven(), "a-b", "soon")[0].edges == 1
    with pytest.raises(EventError, match="time soon is neither"):
        add(model := Driven(edge_lifetime="1d"), "a-b", "soon")
    assert model.graph.edges == 0


def test_a_late_event_leaves_the_clock_and_counts_from_its_own_time():
    model = Driven(edge_lifetime=100)
    for edges, time in (("a-b", NOW), ("b-c", NOW), ("c-d", NOW - 60), ("d-e", NOW - 100), ("e-f", None)):
        add(model, edges, time)
    assert (model.graph.now, sorted(map("".join, weights(model.graph)))) == (NOW, ["ab", "bc", "cd", "ef"])
    model.engine.apply(Query("a", time=NOW + 40))
    assert ("c", "d") not in weights(model.graph)


def test_one_date_far_ahead_expires_nothing_but_a_real_gap_does():
    model = Driven(edge_lifetime="30d")
    for edges, time in (("a-b", NOW), ("b-c", NOW + 1), ("x-y", NOW + 9000 * DAY), ("c-d", NOW + 2)):
        add(model, edges, time)
    assert (model.graph.now, model.graph.edges) == (NOW + 2, 4)
    add(model, "p-q", NOW + 400 * DAY)
    add(model, "q-r", NOW + 401 * DAY)
    assert sorted(model.graph.index) == ["p", "q", "r"]


@given(st.integers(0, 10**6), st.sampled_from(["sum", "replace"]))
def test_the_graph_is_always_the_additions_of_the_last_lifetime(seed, repeated):
    draw, model, additions, now = random.Random(seed), Driven(edge_lifetime=20, repeated_edges=repeated), [], NOW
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
    snapshot.load(snapshot.dump(model.engine))  # which holds the spine to a spanning tree's preorder


def test_memory_is_flat_over_ten_lifetimes_of_new_ids():
    model, sizes = Driven("", "auto", edge_lifetime=300), []
    for k in range(3600):
        add(model, f"v{k}-v{k + 1}", NOW + k)
        model.engine.apply(Features(f"v{k}", {"id": f"v{k}"}, NOW + k))
        model.ask(f"v{k}")
        if k % 300 == 299:
            state = model.engine.graphs["default"]
            sizes.append((capacity.memory(state), len(snapshot.dump(model.engine)), len(state.graph.names)))
    for early, late in zip(map(max, zip(*sizes[1:4], strict=True)), sizes[-1], strict=True):
        assert late <= 1.25 * early


def test_a_label_keeps_its_vertex():
    add(model := Driven(edge_lifetime=10), "a-b", NOW)
    model.tell(a="x")
    add(model, "c-d", NOW + 11)
    assert sorted(model.graph.index) == ["a", "c", "d"]


@pytest.mark.parametrize("flags", [("--repeated-edges", "sum"), ("--repeated-edges", "sum", "--edge-lifetime", "10s")])
def test_a_file_adds_up_and_ages_as_a_stream_does(cli, tmp_path, flags):
    rows = [("a", "b", 1, 0), ("b", "a", 2, 5), ("b", "c", 4, 6), ("a", "b", 8, 12)]
    (tmp_path / "e.csv").write_text(
        "source,target,weight,time\n" + "".join(f"{a},{b},{w},{t}\n" for a, b, w, t in rows)
    )
    assert cli("replay", "--edges", tmp_path / "e.csv", *flags, "--save-state", tmp_path / "s").status == 0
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
    model = Driven(" ".join(f"v{k}-v{k + 1}" for k in range(200)), "auto", labelling="positive-only", positive="bad")
    for k in range(0, 40, 2):
        model.trial(f"v{k}", "bad")
    near, far, counts = model.ask("v21"), model.ask("v150"), model.counts()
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
