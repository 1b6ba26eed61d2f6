import json
import random
from math import inf

import numpy as np
import pytest
from sklearn.datasets import load_digits

from driving import Driven, connected_graph, regions
from stream_app import EventError, Predictor
from stream_app.engine import capacity
from stream_app.events import Features, decode
from stream_app.graph import features


def classified(rows, **options):
    """The share of mistakes on the second half of some (features, label), with no edges."""
    model = Predictor(**options)
    wrong = []
    for vertex, (values, label) in enumerate(rows):
        model.set_features(vertex, values)
        wrong.append(model.predict_one(vertex) != label)
        model.learn_one(vertex, label)
    return np.mean(wrong[len(wrong) // 2 :])


@pytest.mark.filterwarnings("ignore:feature")
@pytest.mark.parametrize("labelling", ["fixed", "changing"])
@pytest.mark.parametrize(
    "kind", ["tiny units", "huge units", "category", "word", "missing", "interaction"]
)
def test_with_no_edges_it_is_an_online_classifier(kind, labelling):
    draw = random.Random(0)
    rows = []
    for _ in range(1500):
        x = draw.uniform(-1, 1)
        y = draw.uniform(-1, 1)
        values = {
            "tiny units": {"x": x * 1e-12},
            "huge units": {"x": 1e15 + x * 1e12},
            "category": {"x": f"kind {int(5 * x + 5)}"},
            "word": {f"word {int(10 * x + 10)}": 1},
            "missing": {"x": 0} if x > 0 else {},
            "interaction": {"x": x * y},
        }[kind]
        rows.append((values | {"y": y}, x > 0))
    assert classified(rows, labelling=labelling) < 0.15


def test_a_vertex_with_no_label_in_reach_is_answered_and_the_basis_says_so():
    model = Predictor(
        [("a", "b")],
        features={"a": {"k": "p"}, "c": {"k": "q"}, "z": {"k": "q"}},
        labels={"a": 1, "c": 2},
    )
    assert (
        model.explain_one("z").label,
        model.explain_one("z").basis,
        model.explain_one("b").basis,
    ) == (
        2,
        "features",
        "graph",
    )
    model.set_features("z", {"k": None})
    assert model.predict_one("z") is None


def test_features_help_a_ranking_from_positives_alone():
    draw = random.Random(0)
    model = Predictor(labelling="positive-only", positive="bad")
    model.set_features_many({k: {"x": draw.gauss(4 * (k % 10 == 0), 1)} for k in range(1000)})
    model.learn_many(dict.fromkeys(range(0, 500, 10), "bad"))
    assert sum(vertex % 10 == 0 for vertex, _ in model.rank(30)) >= 25


@pytest.mark.parametrize("value", ["NaN", "1e999", "[1]", '{"a": 1}'])
def test_the_wire_refuses_what_is_not_a_number_or_a_text(value):
    [event] = decode(b'{"type": "features", "vertex": "a", "features": {"x": %s}}' % value.encode())
    assert event.reason


def test_a_name_may_hold_numbers_and_text_and_python_has_nan_for_missing():
    model = Predictor(features={1: {"x": 1.5}, 2: {"x": "high"}, 3: {"x": float("nan")}})
    assert [model._graph.features.values(vertex) for vertex in range(3)] == [
        {"x": 1.5},
        {"x": "high"},
        {},
    ]
    for bad in (inf, [1]):
        with pytest.raises(EventError, match="feature"):
            model.set_features(1, {"x": bad})


@pytest.mark.parametrize(("limit", "values"), [("features", "abc"), ("feature_names", "cd")])
def test_a_refused_event_changes_no_feature(limit, values):
    model = Predictor(features={1: {"a": 1, "b": 2}}, limits={limit: 2})
    with pytest.raises(EventError, match=f"the limit {limit}"):
        model.set_features(1, dict.fromkeys(values, 9))
    assert model._graph.features.values(0) == {"a": 1, "b": 2}


def test_a_column_of_ids_stays_bounded_and_is_named(monkeypatch):
    monkeypatch.setattr(features, "CATEGORIES_OF_A_NAME", 100)
    model = Driven("a-b", "auto")
    for k in range(1000):
        model.engine.apply(Features(f"v{k}", {"id": f"v{k}"}))
    assert len(model.graph.features.keys) == 101
    assert "feature id has too many categories" in model.counts().warnings[0]


def test_a_graph_without_features_holds_nothing_for_them():
    model = Driven("a-b", "auto")
    state = model.engine.graphs["default"]
    plain = capacity.memory(state)
    assert (state.graph.features, "features" in state.state()) == (None, False)
    model.engine.apply(Features("a", {"x": 1.0}))
    assert capacity.memory(state) > plain


@pytest.mark.parametrize(
    ("leak", "words"),
    [
        (lambda label, k: label, "is the label column"),
        (lambda label, k: ord(label) + k / 1e3, "perfectly"),
    ],
)
def test_a_feature_that_gives_the_label_away_is_named(leak, words, cli, tmp_path):
    draw = random.Random(0)
    rows = [
        (k, label, leak(label, k), draw.random())
        for k, label in enumerate(draw.choices("xy", k=80))
    ]
    model = Predictor(
        features={k: {"told": told, "fair": fair} for k, _, told, fair in rows},
        labels=[r[:2] for r in rows],
    )
    with pytest.warns(UserWarning, match=f"feature told .*{words}") as caught:
        model.counts()
    assert len(caught) == 1
    (tmp_path / "f.csv").write_text(
        "vertex,told,fair\n" + "".join(f"{k},{told},{fair}\n" for k, _, told, fair in rows)
    )
    (tmp_path / "l.csv").write_text(
        "vertex,label\n" + "".join(f"{k},{label}\n" for k, label, *_ in rows)
    )
    done = cli("replay", "--features", tmp_path / "f.csv", "--labels", tmp_path / "l.csv", "--json")
    assert (done.err.count("warning"), words in done.err, json.loads(done.out)["vertices"]) == (
        1,
        True,
        80,
    )


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_labels_sorted_by_class_teach_as_well_as_shuffled_ones(scored, reverse):
    draw = random.Random(1)
    graph = connected_graph(1, 3000)
    truth = {
        v: label if draw.random() < 0.85 else draw.choice(["c0", "c1"])
        for v, label in regions(graph, 1, 2).items()
    }
    rows = draw.sample(sorted(truth.items()), 3000)
    errors = []
    for known in (rows[:1500], sorted(rows[:1500], key=lambda row: row[1], reverse=reverse)):
        (model := Predictor.from_networkx(graph)).learn_many(known, scored=scored)
        errors.append(sum(model.predict_one(vertex) != label for vertex, label in rows[1500:]))
    assert errors[1] <= (1.25 if scored else 1.05) * errors[0]


def edges_of(model):
    graph = model._graph
    return {
        frozenset((name, graph.names[u]))
        for name, v in graph.index.items()
        for u in graph.neighbours(v)[0]
    }


@pytest.mark.parametrize("rule", [{"knn": 3}, {"radius": 0.2}, {"knn": 2, "metric": "cosine"}])
def test_points_that_come_move_and_go_are_linked_as_if_built_at_the_end(rule):
    draw = random.Random(0)
    model = Predictor(link=rule, learners="spine")
    points = {}
    for _ in range(300):
        vertex = draw.randrange(60)
        if vertex in points and draw.random() < 0.3:
            model.update(remove_vertices=[vertex])
            del points[vertex]
        else:
            points[vertex] = draw.random(), draw.random()
            model.set_features(vertex, dict(zip("xy", points[vertex], strict=True)))
    assert edges_of(model) == edges_of(
        Predictor.from_points(list(points.values()), vertices=list(points), **rule)
    )


def test_duplicate_points_are_linked():
    model = Predictor(link={"knn": 1}, features={"p": {"x": 4}, "q": {"x": 4}, "r": {"x": 9}})
    assert frozenset("pq") in edges_of(model)


@pytest.mark.slow
def test_streamed_digits_cost_about_as_many_mistakes_as_a_graph_built_ahead():
    pixels, digits = load_digits(return_X_y=True)
    live = Predictor(
        link={"knn": 10},
        features={k: dict(enumerate(row)) for k, row in enumerate(pixels.tolist())},
    )
    built = Predictor.from_points(pixels, knn=10)
    rows = random.Random(0).sample(list(enumerate(digits.tolist())), 1797)
    for model in (live, built):
        model.learn_many(rows, scored=True)
    assert live.counts().mistakes <= 1.15 * built.counts().mistakes
