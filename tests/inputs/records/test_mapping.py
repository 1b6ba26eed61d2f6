import json
import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mappings import CHARGEBACKS, PAYMENTS, PAYMENTS_WITH_DEVICES, START, payment
from stream_app.engine import Engine
from stream_app.errors import InputError
from stream_app.events import (
    Configure,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    decode,
    encode,
)
from stream_app.inputs.records.expressions import RecordFunctions, SourceRecord
from stream_app.inputs.records.json_decoder import read_json
from stream_app.inputs.records.mapper import Mapper


def mapped(mapping, value, **rest):
    data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    return Mapper(mapping.sources).map(SourceRecord(data, **rest))


def source(*lines):
    return "\n".join(["[[source]]", 'topic = "t"', *lines, ""])


def test_a_record_gives_its_events_in_order_whatever_the_order_in_the_file(mapping):
    text = PAYMENTS.replace(
        "time =", """label = { vertex = "payer.id", label = "'seen'" }\ntime ="""
    )
    common = {"graph": "accounts", "time": START}
    assert mapped(
        mapping(text), payment(0, amount="12.50", created_at="2026-03-01T08:05:00Z")
    ).events == [
        Interaction("a0", "a23", weight=12.5, **common, record_continues=True),
        Features("a0", {"country": "de"}, **common, same_record=True, record_continues=True),
        Query("a23", "p0", **common, same_record=True, record_continues=True),
        Label("a0", "seen", **common, same_record=True),
    ]


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (payment(0, amount="much"), 'edge.weight = "amount": it gives "much", not a finite number'),
        (payment(0, amount="nan"), "edge.weight"),
        (payment(0, amount=True), "edge.weight"),
        (payment(0, amount=10**400), "edge.weight"),
        (payment(0, payee=None), 'edge.target = "payee.id": it gives null'),
        (payment(0, payer={"id": 1.5}), "edge.source"),
        (payment(0, payer={"id": "x" * 5000}), "the limit is 4,096"),
        (payment(0, payer={"id": "a", "country": ["de"]}), "for feature country"),
        (payment(0, payment_id={}), 'query.id = "payment_id"'),
        (payment(0, created_at="last week"), 'time = "created_at": time last week'),
        ([payment(0)], 'time = "created_at"'),
        (b"", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (json.dumps(payment(0)).encode().replace(b"a0", b"\xff"), "not UTF-8"),
        (b"\0\0\0\0\1\2a", 'set format = "avro"'),
        (b" " * (9 << 20), "the limit is 8,388,608"),
    ],
    ids=range(16),
)
def test_a_record_that_does_not_fit_gives_no_event_at_all(mapping, value, fault):
    outcome = mapped(mapping(PAYMENTS), value)
    assert fault in outcome.fault
    assert not outcome.events


@pytest.mark.parametrize("amount", [0, -2, "-0.50"])
def test_a_refund_or_a_card_check_counts_and_its_query_is_answered(mapping, amount):
    engine = Engine()
    events = mapped(mapping(PAYMENTS), payment(0, amount=amount)).events
    outputs = [output for event in events for output in engine.apply(event)]
    assert events[0].weight == float(amount)
    assert outputs[-1].id == "p0"
    assert engine.graphs["accounts"].graph.activity.interactions == 1


def test_an_edge_has_a_relation_and_features_and_null_is_no_value(mapping):
    loaded = mapping(PAYMENTS_WITH_DEVICES)
    paid = payment(0, type="refund", amount="12.50", abroad=True, device=7)
    common = {"graph": "accounts", "time": START}
    not_last = common | {"record_continues": True}
    assert mapped(loaded, paid).events == [
        Interaction("a0", "a23", "refund", {"amount": 12.5, "abroad": True}, **not_last),
        Interaction("a0", "7", "uses", target_kind="device", same_record=True, **not_last),
        Query("a23", "p0", same_record=True, **common),
    ]
    bare = mapped(loaded, payment(0, amount=None))
    assert bare.events[0] == Interaction("a0", "a23", **not_last)


@pytest.mark.parametrize("device", [{}, {"device": None}, {"device": ""}])
def test_a_payment_with_no_device_keeps_its_other_events(mapping, device):
    outcome = mapped(mapping(PAYMENTS_WITH_DEVICES), payment(0, **device))
    assert [type(event) for event in outcome.events] == [Interaction, Query]


@pytest.mark.parametrize(
    ("field", "value", "fault"),
    [
        ("relation", ["pays"], "not a text"),
        ("relation", "x" * 300, "over 256 characters"),
        ("features", {"amount": "much"}, "not a finite number, for feature amount"),
        ("features", {"": 1}, "edge feature is empty"),
        ("features", 3, "not an object of features"),
        ("target_kind", None, "a constant lacks its quotes"),
        ("source_kind", "a:b", "has a colon"),
    ],
    ids=range(7),
)
def test_a_bad_part_of_an_interaction_is_named(mapping, field, value, fault):
    loaded = mapping(source(f'edge = {{ source = "a", target = "b", {field} = "given" }}'))
    outcome = mapped(loaded, {"a": 1, "b": 2, "given": value})
    assert outcome.fault.startswith(f'edge.{field} = "given"')
    assert fault in outcome.fault


def test_an_empty_kind_is_none_and_then_the_end_is_needed(mapping):
    loaded = mapping(source('edge = { source = "a", target = "b", target_kind = "kind" }'))
    assert mapped(loaded, {"a": 1, "b": 2, "kind": ""}).events == [Interaction("1", "2")]
    assert "edge.target" in mapped(loaded, {"a": 1, "kind": ""}).fault


def test_set_edge_and_remove_edge_mirror_a_table_whose_ends_have_kinds(mapping):
    ends = """source = "user", target = "item", target_kind = "'item'" """
    loaded = mapping(
        source('where = "!gone"', f'set_edge = {{ {ends}, weight = "stars" }}')
        + source('where = "gone"', f"remove_edge = {{ {ends} }}")
    )
    engine = Engine()

    def graph_after(**row):
        for event in mapped(loaded, {"user": 0, "item": 0} | row).events:
            engine.apply(event)
        return engine.graphs["default"].graph

    for stars in (5, 2, 2):
        graph = graph_after(stars=stars)
        _, weights = graph.neighbours(graph.index["0"])
        assert weights.tolist() == [stars]
    assert graph.kinds.of(graph.index["item:0"]) == "item"
    assert graph.activity is None
    assert graph_after(gone=True).edges == 0
    assert "above zero" in mapped(loaded, {"user": 0, "item": 0, "stars": 0}).fault


def test_a_later_source_that_fails_takes_the_earlier_ones_events_with_it(mapping):
    both = mapping(
        source('query = { vertex = "a" }') + source('where = "n > `1`"', 'query = { vertex = "b" }')
    )
    assert [len(mapped(both, {"a": 1, "b": 2, "n": n}).events) for n in (1, 2, "two")] == [1, 2, 0]
    assert mapped(both, {"a": 1, "n": "two"}).fault.startswith('where = "n > `1`"')


def test_events_too_large_to_be_stored_together_are_refused(mapping):
    wide = mapping(source("""features = { vertex = "'v'", features = "@" }"""))
    assert "the limit is 500,000" in mapped(wide, {f"f{k}": "x" * 1000 for k in range(600)}).fault


def test_a_misdated_record_of_many_edges_expires_nothing(mapping):
    edges = ", ".join(f'{{ source = "v", target = "\'device {k}\'" }}' for k in range(6))
    mapper = mapping(source(f'time = "at"\nedge = [{edges}]'))
    engine = Engine()
    engine.apply(Configure(edge_lifetime="7d"))
    for number in range(10):
        for event in mapped(
            mapper, {"v": number, "at": "2026-07-01" if number == 8 else "2026-03-01"}
        ).events:
            engine.apply(event)
    assert engine.graphs["default"].graph.edges == 60


def test_a_record_that_where_filters_out_is_no_fault(mapping):
    outcome = mapped(mapping(CHARGEBACKS), {"status": "open"})
    assert (outcome.events, outcome.fault) == ((), None)


def test_a_label_takes_who_gave_it_and_a_note_if_there_is_one(mapping):
    rule = mapping(source('label = { vertex = "v", label = "l", by = "desk", note = "why" }'))
    assert mapped(rule, {"v": 1, "l": "ok", "desk": 2}).events == [Label("1", "ok", by="2")]


def test_only_a_written_null_withdraws_a_label(mapping):
    assert (
        "it gives null"
        in mapped(mapping(source('label = { vertex = "v", label = "gone" }')), {"v": 1}).fault
    )
    assert mapped(
        mapping(source('label = { vertex = "v", label = "`null`" }')), {"v": 1}
    ).events == [Label("1", None)]


@pytest.mark.parametrize(
    ("expression", "key", "vertex"),
    [
        ("key()", b"007", "007"),
        ("key()", b'"a"', "a"),
        ("key()", b"{a", "{a"),
        ("key().id", b'{"id": 7}', "7"),
    ],
)
def test_keys_headers_and_the_timestamp_are_within_reach(mapping, expression, key, vertex):
    text = source(
        'time = "timestamp()"', f'query = {{ vertex = "{expression}", id = "headers().trace" }}'
    )
    outcome = mapped(
        mapping(text), {}, key=key, headers=[("trace", b"t-1"), ("odd", b"\xff")], timestamp=1500
    )
    assert outcome.events == [Query(vertex, "t-1", time=1.5)]


def test_a_key_that_is_not_text_matters_only_if_it_is_asked_for(mapping):
    assert mapped(mapping(PAYMENTS), payment(0), key=b"\xff").events
    assert "key()" in mapped(mapping(source('query = { vertex = "key()" }')), {}, key=b"\xff").fault


def test_a_tombstone_reaches_only_the_sources_that_ask_for_it(mapping):
    assert mapped(mapping(PAYMENTS), None) == mapped(mapping(CHARGEBACKS), {})
    both = mapping(
        source('query = { vertex = "v" }')
        + source('where = "tombstone()"', 'remove_vertex = { vertex = "key()" }')
    )
    assert mapped(both, None, key=b"a").events == [GraphUpdate(remove_vertices=["a"])]
    assert mapped(both, {"v": "b"}, key=b"a").events == [Query("b")]


def test_json_may_have_a_byte_order_mark_or_confluents_framing(mapping):
    plain = json.dumps(payment(0)).encode()
    outcomes = [
        mapped(mapping(PAYMENTS), before + plain)
        for before in (b"", b"\xef\xbb\xbf", b"\0\0\0\0\7")
    ]
    assert outcomes[0].events
    assert outcomes == outcomes[:1] * 3


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "country"]), inner)
    ),
    max_leaves=4,
)


def test_any_record_gives_a_fault_or_events_that_the_wire_carries_unchanged(mapping):
    loaded = mapping(PAYMENTS + PAYMENTS_WITH_DEVICES)
    fields = [*payment(0), "type", "abroad", "device"]

    @given(st.dictionaries(st.sampled_from(fields), _VALUES, max_size=2))
    def check(changes):
        outcome = mapped(loaded, payment(0, **changes))
        assert bool(outcome.events) != bool(outcome.fault)
        assert decode(encode(outcome.events)) == list(outcome.events)

    check()


def test_no_function_lets_an_error_out_whatever_its_arguments(mapping):
    values = [None, True, -1, 1e308, 10**400, "", "nan", [], [[1, 2]], [[[], 2]], ["ab"], {"a": {}}]
    outcomes = set()
    for name, function in RecordFunctions.FUNCTION_TABLE.items():
        count = 2 if name == "merge" else len(function["signature"])
        call = f"{name}({', '.join('xy'[:count])})"
        for rule in (
            f"""features = {{ vertex = "'v'", features = "{call}" }}""",
            f'query = {{ vertex = "{call}" }}',
        ):
            mapper = Mapper(mapping(source(rule)).sources)
            for x, y in product(values, repeat=2):
                outcome = mapper.map(SourceRecord(json.dumps({"x": x, "y": y}).encode()))
                assert outcome.events or call in outcome.fault
                outcomes.add(bool(outcome.events))
    assert outcomes == {False, True}


def test_a_feature_whose_name_is_no_text_is_a_misfit(mapping):
    merged = mapping(source("""features = { vertex = "'v'", features = "merge(x, y)" }"""))
    assert "it gives 1, not a text, as the name" in mapped(merged, {"x": {}, "y": [[1, 2]]}).fault


@pytest.mark.parametrize("expression", ["@", "abs(@)", "to_string(@)", "@ == [@]"])
def test_no_depth_of_nesting_lets_an_error_out(mapping, expression):
    rule = f"""features = {{ vertex = "'v'", features = "{expression}" }}"""
    mapper = Mapper(mapping(source(rule)).sources)
    for depth in range(700, 1100):
        assert mapper.map(SourceRecord(b"[" * depth + b"]" * depth)).fault


@pytest.mark.parametrize(
    ("expression", "value", "rest"),
    [
        ("join(a, b)", {"a": "x" * 10**6, "b": [""] * 10**5}, {}),
        ("b[?@ > `1`] | [0]", {"b": [0] * 10**6}, {}),
        ("sum(b)", {"b": [0] * 10**6}, {}),
        ("to_string(b[*].key())", {"b": [0] * 10**4}, {"key": b"[%b0]" % (b"0," * 10**5)}),
        ("to_string(b[*].headers())", {"b": [0] * 10**4}, {"headers": [("h", b"x" * 10**6)]}),
    ],
    ids=range(5),
)
def test_a_record_that_would_take_long_is_rejected(mapping, expression, value, rest):
    outcome = mapped(mapping(source(f'query = {{ vertex = "{expression}" }}')), value, **rest)
    assert "the limit of 500,000 steps" in outcome.fault


def test_each_record_has_a_budget_and_a_key_of_its_own(mapping):
    mapper = Mapper(mapping(source('query = { vertex = "sum(@)", id = "key()" }')).sources)
    for key in "ab":
        record = SourceRecord(json.dumps([1] * 300_000).encode(), key.encode())
        assert mapper.map(record).events == [Query("300000", key)]


def test_a_long_text_is_no_time(mapping):
    assert "not a time" in mapped(mapping(PAYMENTS), payment(0, created_at="1" * 10**6 + "x")).fault


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'where = "status ==',
            'where = "status =',
            "line 14, source 2, where: \"status = 'confirmed'\" is not JMESPath",
        ),
        (
            '"verdict"',
            '"upper(verdict)"',
            "line 15, source 2, label.label: there is no function upper()",
        ),
        ('"verdict"', '"to_string()"', "to_string() takes 1 argument, and has 0"),
        ('"verdict"', '""', "label.label"),
        ('"verdict"', f'"{"(" * 5000}a"', "label.label"),
        ('"amount"', "2", "line 6, source 1, edge.weight: an expression goes in quotes"),
        (
            "weight =",
            "wieght =",
            "edge.wieght: there is no such key; choose from source, target, weight",
        ),
        ('target = "payee.id", ', "", "line 6, source 1, edge.target: it is missing"),
        ("query =", "querry =", "line 8, source 1, querry: there is no such key"),
        ('topic = "chargebacks"', "", "line 10, source 2, topic: it is missing"),
        ('"chargebacks"', '"charge backs"', "is not a topic's name"),
        (
            '"chargebacks"',
            '"payments"\nformat = "avro"',
            "line 12, source 2, format: it is avro here, and json",
        ),
        (
            '"chargebacks"',
            '"chargebacks"\nstart = "latest"',
            "'latest' is not one of beginning, end",
        ),
        (
            'label = { vertex = "account", label = "verdict" }',
            "",
            "line 10, source 2: it gives no event",
        ),
        ('{ vertex = "account", label = "verdict" }', '"verdict"', "it must be a table"),
        ('time = "at"', "time = at", "is not TOML in UTF-8: Invalid value (at line 13"),
        (
            '"chargebacks"',
            '"chargebacks"\nreject_schemas = 7',
            "line 12, source 2, reject_schemas: it must be a list",
        ),
        ("[[source]]", "[[sources]]", "sources is outside any [[source]] table"),
    ],
    ids=range(18),
)
def test_a_mistake_in_the_mapping_is_refused_with_its_place(mapping, old, new, message):
    with pytest.raises(InputError, match=r"^sources\.toml") as refusal:
        mapping((PAYMENTS + CHARGEBACKS).replace(old, new))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("key_format", "key", "vertex"),
    [
        ("auto", b'\0\0\0\0\7"ann"', "ann"),
        ("auto", b'\0\0\0\0\7"a"', "a"),
        ("auto", b'\0\0\0\0\7{"id": 7}', "7"),
        ("auto", b"abcdefgh", "abcdefgh"),
        *[
            ("auto", number.to_bytes(8, signed=True), str(number))
            for number in (0, 42, 0x313233, 20_000_000, 2**40, 2**60, -5)
        ],
        ("auto", (42).to_bytes(4), "42"),
        ("integer", b"abcd", "1633837924"),
        ("text", b'"a"', '"a"'),
        ("json", b"7.0", "7"),
    ],
)
def test_a_key_is_read_as_its_serializer_wrote_it(mapping, key_format, key, vertex):
    text = source(f'key_format = "{key_format}"', 'query = { vertex = "key().id || key()" }')
    [event] = mapped(mapping(text), {}, key=key).events
    assert event.vertex == vertex


def test_an_avro_key_beside_a_json_value_is_not_taken_for_text(mapping):
    text = source('query = { vertex = "key()" }')
    assert "set key_format" in mapped(mapping(text), {}, key=b"\0\0\0\0\7\2a").fault


@pytest.mark.parametrize(
    "odd", [b"NaN", b"-Infinity", b"1e999", b'"\xff"', b'"\\ud800"', b'"a\tb"']
)
def test_an_odd_value_in_a_field_that_is_not_read_loses_nothing(mapping, odd):
    text = source('query = { vertex = "id" }')
    [event] = mapped(mapping(text), b'{"odd": %b, "id": 7.0}' % odd).events
    assert event.vertex == "7"


@pytest.mark.parametrize(
    "rule",
    [
        'time = "odd"\nquery = { vertex = "id" }',
        'query = { vertex = "abs(odd)" }',
        'query = { vertex = "[odd]" }',
        'query = { vertex = "id", id = "odd" }',
        'edge = { source = "id", target = "id", weight = "odd" }',
        'edge = { source = "id", target = "id", relation = "odd" }',
        'features = { vertex = "id", features = "inner" }',
    ],
)
def test_bytes_that_are_not_text_reach_neither_an_event_nor_a_fault(mapping, rule):
    outcome = mapped(mapping(source(rule)), b'{"odd": "\xff", "id": 7, "inner": {"\xff": 1}}')
    assert outcome.fault.isprintable()


@pytest.mark.parametrize("empty", ["", " "])
@pytest.mark.parametrize(
    "rule",
    [
        'edge = { source = "a", target = "b" }',
        'set_edge = { source = "b", target = "a" }',
        'features = { vertex = "b", features = "{a: a}" }',
        'query = { vertex = "b" }',
        'label = { vertex = "b", label = "a" }',
    ],
)
def test_an_empty_text_is_no_vertex(mapping, rule, empty):
    assert "an empty text" in mapped(mapping(source(rule)), {"a": "x", "b": empty}).fault


def test_a_record_reads_the_same_whichever_json_decoder_takes_it():
    """A byte-order mark sends a record to the lenient decoder."""
    draw = random.Random(0)
    for _ in range(2000):
        whole = draw.randrange(10 ** draw.randint(1, 25))
        text = f'[{whole}, -{whole}, {whole}.{whole}e{draw.randint(-330, 310)}, "\\u00e9"]'.encode()
        assert repr(read_json(text)) == repr(read_json(b"\xef\xbb\xbf" + text))
