"""Runs of interactions, features and queries give what one event at a time does."""

import random

import pytest

from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import apply_or_reject
from stream_app.events import (
    Alert,
    Configure,
    Defaults,
    Edge,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Limits,
    Query,
    Rejected,
)
from stream_app.learners.auto.training.gradual_fit import GradualFit

pytestmark = pytest.mark.slow

PAYMENTS = 1500
CASES = {"positive": "fraud", "labelling": "positive-only"}


def payments(seed, timed=True, oddities=0.004, clears=False):
    """Payments among accounts that come and go, with now and then something that is not routine."""
    draw = random.Random(seed)

    def account(number):
        # Ids of both lengths, since the long ones are priced.
        chosen = draw.randrange(8) if draw.random() < 0.3 else number // 3 + draw.randrange(400)
        return f"a{chosen}" + "x" * 40 * (chosen % 7 == 0)

    for number in range(PAYMENTS):
        payer, payee = account(number), account(number)
        late = draw.choice((0, 0, 0, 5, 3000))
        when = {"time": 1e9 + 60 * (number // 2) - late} if timed else {}
        going_on = when | {"record_continues": True}
        numbers = {"amount": draw.choice((None, 5.0, draw.uniform(0, 900))), "abroad": True}
        weight = draw.choice((1.0, 1.0, 0.0, -2.0, draw.uniform(0, 9)))
        yield Interaction(payer, payee, draw.choice(("pays", None)), numbers, weight, **going_on)
        if draw.random() < 0.2:
            device = str(draw.randrange(200))
            yield Interaction(payer, device, target_kind="device", same_record=True, **going_on)
        described = {"country": draw.choice("abc"), "age": draw.choice((None, 3, draw.random()))}
        yield Features(payer, described, same_record=True, **going_on)
        asked = draw.choice((payee, payee, payee, payer, "nobody", "device:7"))
        ends = draw.random() < 0.9
        yield Query(asked, str(number), draw.random() < 0.9, record_continues=not ends, **when)
        if number > 300 and draw.random() < 0.008:
            yield Label(payee, "ok" if clears and draw.random() < 0.2 else "fraud", **when)
        if draw.random() < oddities:
            yield draw.choice(
                (
                    Features(payee, {"country": f"rare {number}"}, **when),
                    Interaction(payer, payee, f"relation {number % 2}", **when),
                    Interaction(payer, payee, time=draw.choice((5e8, 2e9)) if timed else None),
                    GraphUpdate([Edge(payer, payee, 20.0)], **when),
                    GraphUpdate(remove_vertices=[payee]),
                    Label(payee, None),
                    Query(payee, graph="another"),
                )
            )


def both_ways(events, limits=None):
    """Apply events singly and in batches, and compare. Return the outputs and the share in runs."""
    events = [Defaults(limits=limits or Limits()), *events]
    singly, together = Engine(), Engine()
    outputs = []
    in_runs = 0
    for start in range(0, len(events), 1000):
        batch = events[start : start + 1000]
        expected = list(apply_or_reject(singly, batch, str, together=False))
        outcomes = list(apply_or_reject(together, batch, str))
        found = [output for outcome in outcomes for output in outcome.outputs]
        assert found == [output for outcome in expected for output in outcome.outputs]
        stored = snapshot.dump(together)
        assert stored == snapshot.dump(singly)
        if start == 3000:
            together = snapshot.load(stored)
        outputs += found
        in_runs += sum(outcome.events for outcome in outcomes if outcome.events > 1)
    return outputs, in_runs / len(events)


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (1, CASES | {"edge_lifetime": "4h"}),
        (2, CASES),
        (3, CASES | {"edge_lifetime": "4h", "alert_above": 0.6}),
        (4, CASES | {"edge_lifetime": "5h", "alert_above": 0.3, "alert_kind": "device"}),
        (5, {"positive": "fraud", "edge_lifetime": "4h", "alert_above": 0.7}),
    ],
)
def test_a_run_equals_its_events_one_at_a_time(seed, settings):
    outputs, share = both_ways([Configure(**settings), *payments(seed)])
    assert share > 0.5
    assert any(type(output) is Alert for output in outputs) == ("alert_above" in settings)


def test_so_does_a_run_of_the_steps_that_change_most():
    kinds = {"source_kind": "card", "target_kind": "shop"}
    new_ends = [Interaction(f"c{k}", f"s{k}", time=1e9 + k, **kinds) for k in range(1500)]
    _, share = both_ways([Configure(**CASES), *new_ends])
    assert share > 0.5


def test_so_does_one_that_meets_a_case_whose_alert_is_still_raised():
    events = list(payments(9, oddities=0))
    settings = Configure(positive="fraud", labelling="changing", alert_above=0.3)
    outputs, _ = both_ways([settings, *events[:2500], Configure(**CASES), *events[2500:]])
    assert any(type(output) is Alert for output in outputs)


def test_no_routine_payment_waits_for_a_whole_fit(monkeypatch):
    engine = Engine()
    engine.apply(Configure(**CASES))
    whole_fits = []
    monkeypatch.setattr(GradualFit, "fit_now", whole_fits.append)
    draw = random.Random(0)
    pairs = (draw.sample(range(40), 2) for _ in range(12_000))
    list(apply_or_reject(engine, [Interaction(f"a{a}", f"a{b}") for a, b in pairs], str))
    assert engine.graphs["default"].graph.interactions == 12_000
    assert not whole_fits


def test_so_does_a_run_without_times():
    _, share = both_ways([Configure(**CASES), *payments(6, timed=False)])
    assert share > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        CASES | {"alert_above": 0.6},
        {"positive": "fraud"},
        {"labelling": "fixed"},
        {"learners": ["spine"]},
    ],
)
def test_so_do_the_runs_between_queries_that_need_more_than_the_ranker(settings):
    _, share = both_ways([Configure(edge_lifetime="4h", **settings), *payments(7, clears=True)])
    assert share > 0.2


@pytest.mark.parametrize("limits", [Limits(edges=1100), Limits(total_memory_mb=120)])
def test_a_run_stops_short_of_a_limit(limits):
    outputs, share = both_ways([Configure(**CASES), *payments(8, oddities=0)], limits)
    assert any(type(output) is Rejected for output in outputs)
    assert share > 0.1
