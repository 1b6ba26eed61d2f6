"""A partition's state gives the same outputs wherever its caller stops between events."""

import pytest

from stream_app.engine import Engine, snapshot
from stream_app.errors import SnapshotError
from stream_app.events import Defaults, Edge, GraphUpdate, Label, Prediction, Query, Rejected
from stream_app.kafka.protocol.journal import EventOrigin, EventsRecord, RefusalRecord, pack, seal
from stream_app.kafka.protocol.partition import EngineFailure, PartitionState

DEFAULTS = Defaults(learners=["spine"])
GRAPH = [
    GraphUpdate([Edge(str(k), str(k + 1)) for k in range(100)]),
    Label("0", "x"),
    Label("100", "y"),
]
QUERIES = [Query(str(k), id=str(k)) for k in range(1, 100)]
UNEXPECTED = Label("0", "y", expect="y")  # rejected, since the vertex has another label


def having_read(events, defaults=DEFAULTS):
    """A state with these events pending. Each has its index as its offset."""
    state = PartitionState.empty(0, 1)
    entries = [(offset, 0, 0, event) for offset, event in enumerate(events)]
    [value] = pack(EventsRecord(1, defaults, "in", 0, entries))
    state.read(0, value)
    return state


def drain(state, apply):
    outputs = []
    while state.pending:
        outputs += apply(state)
    return outputs


def answered(outputs):
    return [output.id for output in outputs if type(output) is Prediction]


@pytest.mark.parametrize("seconds", [0, 60])
def test_slices_give_what_single_steps_give(seconds):
    events = [*GRAPH, *QUERIES, UNEXPECTED, Label("50", "x"), *QUERIES]
    stepped = having_read(events)
    sliced = having_read(events)
    outputs = drain(sliced, lambda state: state.advance(seconds=seconds))
    assert outputs == drain(stepped, PartitionState.step)
    assert snapshot.dump(sliced.engine) == snapshot.dump(stepped.engine)
    assert sliced.uncounted == stepped.uncounted == {"default": 3}
    [rejected] = (output for output in outputs if type(output) is Rejected)
    assert rejected.where == "in partition 0 offset 102 index 0"


def test_advancing_stops_before_an_event_and_a_step_then_takes_only_that_one():
    state = having_read([*GRAPH, *QUERIES])
    assert answered(state.advance(lambda event: type(event) is Query, seconds=60)) == []
    assert answered(state.step()) == ["1"]
    assert answered(state.advance(seconds=60)) == [query.id for query in QUERIES[1:]]


def test_a_refusal_is_heeded_in_a_batch_that_has_begun():
    state = having_read([*GRAPH, *QUERIES])
    state.advance(seconds=0)
    origin = EventOrigin("in", 0, 52, 0, "default")
    state.read(1, seal(RefusalRecord(1, origin, 0)))
    outputs = drain(state, PartitionState.advance)
    assert answered(outputs) == [query.id for query in QUERIES if query.id != "50"]
    assert state.progress.left_out == [origin]


def test_a_failure_names_its_event_when_events_go_singly(monkeypatch):
    apply = Engine.apply

    def failing(engine, event):
        if event == QUERIES[49]:
            raise RuntimeError("a bug")
        return apply(engine, event)

    monkeypatch.setattr(Engine, "apply", failing)
    state = having_read([*GRAPH, *QUERIES])
    state.singly_until = 1
    with pytest.raises(EngineFailure, match="offset 52 index 0"):
        drain(state, PartitionState.advance)


def test_defaults_that_this_release_rejects_stop_the_partition():
    state = having_read(GRAPH, Defaults(learners=["from-the-future"]))
    with pytest.raises(SnapshotError, match="needs a newer release"):
        state.advance()
