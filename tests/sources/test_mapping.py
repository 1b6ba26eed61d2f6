import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mappings import CHARGEBACKS, PAYMENTS, START, payment
from stream_app.errors import InputError
from stream_app.events import Edge, Features, GraphUpdate, Label, Query, decode, encode
from stream_app.sources.expressions import Record
from stream_app.sources.mapper import Mapper


def mapped(mapping, value, **rest):
    data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    return Mapper(mapping.sources).map(Record(data, **rest))


def source(*lines):
    return "\n".join(["[[source]]", 'topic = "t"', *lines, ""])


def test_a_record_gives_its_events_in_order_whatever_the_order_in_the_file(mapping):
    text = PAYMENTS.replace("time =", """label = { vertex = "payer.id", label = "'seen'" }\ntime =""")
    common = {"graph": "accounts", "time": START}
    assert mapped(mapping(text), payment(0, amount="12.50", created_at="2026-03-01T08:05:00Z")).events == [
        GraphUpdate(add_edges=[Edge("a0", "a23", 12.5)], **common),
        Features("a0", {"country": "de"}, **common),
        Query("a23", "p0", **common),
        Label("a0", "seen", **common),
    ]


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (payment(0, amount=-2), 'edge.weight = "amount": it gives -2, not a finite number above zero'),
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
        (b'"\xff"', "not JSON"),
        (b"\0\0\0\0\1\2a", 'set format = "avro"'),
        (b" " * (9 << 20), "the limit is 8,388,608"),
    ],
    ids=range(16),
)
def test_a_record_that_does_not_fit_gives_no_event_at_all(mapping, value, fault):
    outcome = mapped(mapping(PAYMENTS), value)
    assert fault in outcome.fault
    assert not outcome.events


def test_a_later_source_that_fails_takes_the_earlier_ones_events_with_it(mapping):
    both = mapping(source('query = { vertex = "a" }') + source('where = "n > `1`"', 'query = { vertex = "b" }'))
    assert [len(mapped(both, {"a": 1, "b": 2, "n": n}).events) for n in (1, 2, "two")] == [1, 2, 0]
    assert mapped(both, {"a": 1, "n": "two"}).fault.startswith('where = "n > `1`"')


def test_events_too_large_to_be_stored_together_are_refused(mapping):
    wide = mapping(source("""features = { vertex = "'v'", features = "@" }"""))
    assert "the limit is 500,000" in mapped(wide, {f"f{k}": "x" * 1000 for k in range(600)}).fault


def test_a_record_that_where_filters_out_is_no_fault(mapping):
    outcome = mapped(mapping(CHARGEBACKS), {"status": "open"})
    assert (outcome.events, outcome.fault) == ((), None)


def test_only_a_written_null_withdraws_a_label(mapping):
    assert "it gives null" in mapped(mapping(source('label = { vertex = "v", label = "gone" }')), {"v": 1}).fault
    assert mapped(mapping(source('label = { vertex = "v", label = "`null`" }')), {"v": 1}).events == [Label("1", None)]


@pytest.mark.parametrize(
    ("expression", "key", "vertex"),
    [("key()", b"007", "007"), ("key()", b'"a"', "a"), ("key()", b"{a", "{a"), ("key().id", b'{"id": 7}', "7")],
)
def test_keys_headers_and_the_timestamp_are_within_reach(mapping, expression, key, vertex):
    text = source('time = "timestamp()"', f'query = {{ vertex = "{expression}", id = "headers().trace" }}')
    outcome = mapped(mapping(text), {}, key=key, headers=[("trace", b"t-1"), ("odd", b"\xff")], timestamp=1500)
    assert outcome.events == [Query(vertex, "t-1", time=1.5)]


def test_a_key_that_is_not_text_matters_only_if_it_is_asked_for(mapping):
    assert mapped(mapping(PAYMENTS), payment(0), key=b"\xff").events
    assert "key()" in mapped(mapping(source('query = { vertex = "key()" }')), {}, key=b"\xff").fault


def test_a_tombstone_reaches_only_the_sources_that_ask_for_it(mapping):
    assert mapped(mapping(PAYMENTS), None) == mapped(mapping(CHARGEBACKS), {})
    both = mapping(
        source('query = { vertex = "v" }') + source('where = "tombstone()"', 'remove_vertex = { vertex = "key()" }')
    )
    assert mapped(both, None, key=b"a").events == [GraphUpdate(remove_vertices=["a"])]
    assert mapped(both, {"v": "b"}, key=b"a").events == [Query("b")]


def test_json_may_have_a_byte_order_mark_or_confluents_framing(mapping):
    plain = json.dumps(payment(0)).encode()
    outcomes = [mapped(mapping(PAYMENTS), before + plain) for before in (b"", b"\xef\xbb\xbf", b"\0\0\0\0\7")]
    assert outcomes[0].events
    assert outcomes == outcomes[:1] * 3


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "country"]), inner),
    max_leaves=4,
)


def test_any_record_gives_a_fault_or_events_that_the_wire_carries_unchanged(mapping):
    loaded = mapping(PAYMENTS)

    @given(st.dictionaries(st.sampled_from(sorted(payment(0))), _VALUES, max_size=2))
    def check(changes):
        outcome = mapped(loaded, payment(0, **changes))
        assert bool(outcome.events) != bool(outcome.fault)
        assert decode(encode(outcome.events)) == list(outcome.events)

    check()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'where = "status ==',
            'where = "status =',
            "line 14, source 2, where: \"status = 'confirmed'\" is not JMESPath",
        ),
        ('"verdict"', '"upper(verdict)"', "line 15, source 2, label.label: there is no function upper()"),
        ('"verdict"', '"to_string()"', "to_string() takes 1 argument, and has 0"),
        ('"verdict"', '""', "label.label"),
        ('"verdict"', f'"{"(" * 5000}a"', "label.label"),
        ('"amount"', "2", "line 6, source 1, edge.weight: an expression goes in quotes"),
        ("weight =", "wieght =", "edge.wieght: there is no such key; choose from source, target, weight"),
        ('target = "payee.id", ', "", "line 6, source 1, edge.target: it is missing"),
        ("query =", "querry =", "line 8, source 1, querry: there is no such key"),
        ('topic = "chargebacks"', "", "line 10, source 2, topic: it is missing"),
        ('"chargebacks"', '"charge backs"', "is not a topic's name"),
        ('"chargebacks"', '"payments"\nformat = "avro"', "line 12, source 2, format: it is avro here, and json"),
        ('"chargebacks"', '"chargebacks"\nstart = "latest"', "'latest' is not one of beginning, end"),
        ('label = { vertex = "account", label = "verdict" }', "", "line 10, source 2: it gives no event"),
        ('{ vertex = "account", label = "verdict" }', '"verdict"', "it must be a table"),
        ('time = "at"', "time = at", "is not TOML in UTF-8: Invalid value (at line 13"),
        ("[[source]]", "[[sources]]", "sources is outside any [[source]] table"),
    ],
    ids=range(17),
)
def test_a_mistake_in_the_mapping_is_refused_with_its_place(mapping, old, new, message):
    with pytest.raises(InputError, match=r"^sources\.toml") as refusal:
        mapping((PAYMENTS + CHARGEBACKS).replace(old, new))
    assert message in str(refusal.value)
