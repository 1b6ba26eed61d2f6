import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import replay
from stream_app.events import Defaults, Invalid, Label, Limits, Query, decode, decode_output, encode
from stream_app.events.wire import json_schema
from stream_app.learners import BUILT_IN


def test_integers_and_booleans_stand_for_their_spelling_and_extra_fields_are_ignored():
    data = (
        b'[{"vertex": 7, "label": true, "memo": [1]}, {"vertex": "007", "label": -1}, '
        b'{"type": "query", "vertex": 1}]'
    )
    assert decode(data, "label") == [Label("7", "true"), Label("007", "-1"), Query("1")]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"null", "Expected `object`"),
        (b"\xff", "malformed"),
        (b'{"type": "query", "vertex": "\xff"}', "UTF-8"),
        (b'{"type": "query", "vertex": "\\ud800"}', "JSON"),
        (b'{"type": "query", "vertex": 1.5}', "$.vertex"),
        (b'{"type": "label", "vertex": "a"}', "`label`"),
        (b'{"type": "guess"}', "guess"),
        (b'{"type": "configure", "window": 0}', "window 0"),
        (
            b'{"type": "graph_update", "add_edges": [["a", "b", -2]]}',
            "weight -2 on edge a-b is not above zero",
        ),
        (b'{"type": "graph_update", "add_edges": [["a", "b", 0]]}', "weight 0 on edge a-b"),
        (b'{"type": "graph_update", "add_edges": [["a", "b", 1e999]]}', "add_edges[0][2]"),
        (b'{"type": "graph_update", "add_edges": [["a"]]}', "add_edges[0]"),
        pytest.param(
            b'{"type": "query", "vertex": "%s"}' % (b"x" * 5000), "the limit is 4,096", id="long"
        ),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_event_is_given_a_reason(data, reason):
    [event] = decode(data)
    assert isinstance(event, Invalid)
    assert reason in event.reason


def test_a_bad_event_spoils_only_its_own_place_in_an_array():
    assert [type(event) for event in decode(b'[{"vertex": 1}, 5, {"vertex": 2}]', "query")] == [
        Query,
        Invalid,
        Query,
    ]


def test_the_published_schema_is_that_of_the_types():
    published = json.loads((Path(__file__).parents[2] / "docs" / "events.schema.json").read_text())
    assert published == json.loads(json.dumps(json_schema())), (
        "run: spinestream schema > docs/events.schema.json"
    )


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    st.lists,
    max_leaves=4,
)
name = st.sampled_from(["a", "b", "c", "d", "", 7])
edge = st.tuples(name, name) | st.tuples(
    name, name, st.floats(0, exclude_min=True, allow_infinity=False)
)
FIELDS = {
    "graph": st.sampled_from(["default", "default", "other"]),
    "learners": st.lists(st.sampled_from(list(BUILT_IN)), min_size=1, max_size=3),
    "window": st.integers(1, 3),
    "add_edges": st.lists(edge, max_size=6),
    "remove_edges": st.lists(edge, max_size=2),
    "remove_vertices": st.lists(name, max_size=1),
    "more": st.sampled_from([False, False, True]),
    "scored": st.booleans(),
}
TYPES = ["query", "label", "graph_update"] * 4 + [
    "configure",
    "report",
    "rebuild",
    "delete_graph",
    "abort_update",
]
sound = st.fixed_dictionaries(
    {"type": st.sampled_from(TYPES), "vertex": name, "label": name | st.none()}, optional=FIELDS
)
spoilt = st.builds(
    lambda event, field, value: event | {field: value},
    sound,
    st.sampled_from([*FIELDS, "vertex"]),
    junk,
)
records = st.one_of(sound, sound, sound, spoilt).map(
    lambda event: json.dumps(event).encode()
) | st.binary(max_size=20)


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(records, min_size=15, max_size=40), st.integers(3, 6))
def test_no_record_breaks_the_decoder_or_the_engine(stream, most):
    engine = Engine()
    outputs = []
    engine.apply(
        Defaults(
            learners=list(BUILT_IN),
            limits=Limits(vertices=most, edges=most, classes=3, unanswered=2),
        )
    )
    replay(
        engine,
        [(event, "here") for record in stream for event in decode(record)],
        outputs.append,
        counts_every=3,
    )
    # So no probability is NaN.
    assert [decode_output(encode(output)) for output in outputs] == outputs
    assert snapshot.dump(snapshot.load(snapshot.dump(engine))) == snapshot.dump(engine)
