"""What `auto` is charged for its samples and trees, and who goes free."""

import tracemalloc
from pathlib import Path

import msgspec
import numpy as np
import pytest

from stream_app.engine import Engine, capacity, prices, snapshot
from stream_app.errors import EventError
from stream_app.events import (
    Configure,
    Defaults,
    Edge,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Limits,
    Query,
)
from stream_app.events.labellings import RULES
from stream_app.kafka.protocol import journal
from stream_app.learners.auto import ranker, trees
from stream_app.learners.auto.models import boosting, forest

STORED = Path(__file__).parents[1] / "stored" / "0.2.0"


def path_under(defaults):
    """A graph that fits 3 MB, and whose samples would not."""
    engine = Engine()
    engine.apply(msgspec.structs.replace(defaults, limits=Limits(memory_mb=3)))
    engine.apply(GraphUpdate([Edge(k, k + 1) for k in range(1000)]))
    return engine


@pytest.mark.parametrize("event", [Features("0", {"age": 30.0}), Interaction("0", "1")])
def test_the_event_that_would_bring_samples_is_refused_and_the_graph_goes_on(event):
    engine = path_under(Defaults())
    with pytest.raises(EventError, match="auto takes"):
        engine.apply(event)
    engine.apply(Label("0", "x"))
    assert engine.apply(Query("1"))[0].label == "x"

    engine.apply(Configure(learners=["spine"]))
    engine.apply(event)
    with pytest.raises(EventError, match="auto takes"):
        engine.apply(Configure(learners=["auto"]))


def test_what_a_journal_of_0_2_0_accepted_is_accepted_again():
    values = msgspec.msgpack.decode((STORED / "journal.msgpack").read_bytes())
    engine = path_under(journal.unpack(values[0], 0, 0).defaults)
    engine = snapshot.load(snapshot.dump(engine))
    engine.apply(Features("0", {"age": 30.0}))
    with pytest.raises(EventError, match="auto takes"):
        engine.apply(Interaction("0", "1"))


def test_a_state_of_0_2_0_is_not_charged_for_samples():
    state = snapshot.load((STORED / "features.state").read_bytes()).graphs["default"]
    assert state.graph.features is not None
    assert capacity.variety_of(state) == prices.Variety()


def test_the_price_covers_the_most_rows():
    variety = prices.Variety(relations=1)
    ranker_rows = (
        ranker.SWEEPS_KEPT * ranker.SWEEP
        + ranker.CONFIRMED_VIEWS
        + ranker.MOST_CASES
        + ranker.MOST_CONTROLS
    )
    for labelling, rows in (("fixed", trees.MOST_VIEWS), ("positive-only", ranker_rows)):
        price = prices.of_samples("auto", RULES[labelling], 10**6, variety)
        assert price >= 48 * rows * prices.sample_columns(variety)
        assert prices.of_samples("auto", RULES[labelling], 10, variety) < 2**21
        assert prices.of_samples("auto", RULES[labelling], 10**6, prices.Variety()) == 0


@pytest.mark.parametrize(("features", "relations", "numbers"), [(0, 1, 0), (60, 3, 2), (3, 0, 0)])
def test_the_price_covers_the_columns(features, relations, numbers):
    engine = Engine()
    engine.apply(Configure(positive="x"))
    for k in range(6):
        if features:
            engine.apply(Features(k, {f"x{n}": k + n / 7 for n in range(features)}))
        for relation in range(relations):
            amounts = {f"y{n}": 1.0 for n in range(numbers)}
            engine.apply(Interaction(k, k + 1, f"r{relation}", amounts, time=k))
    state = engine.graphs["default"]
    auto = state.trials.served
    columns = max(len(auto.classifier.trees.columns), len(auto.ranker.blocks.columns))
    priced = prices.sample_columns(capacity.variety_of(state))
    assert columns <= priced < 2 * columns


def test_the_price_covers_the_peak_of_a_fit():
    variety = prices.Variety(relations=1)
    draw = np.random.default_rng(0)
    rows = draw.random((2000, prices.sample_columns(variety)), np.float32)
    classes = draw.integers(2, size=len(rows))
    sample = boosting.Sample(rows, classes, forest.folds_of(np.arange(2000)), np.zeros((2000, 1)))
    list(boosting.fit(sample))  # so that loading its kernels is not counted
    tracemalloc.start()
    list(boosting.fit(sample))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    held = 4 * rows.nbytes  # the views with their room to grow, and two selections from them
    assert held + peak <= prices.of_samples("auto", RULES["fixed"], len(rows), variety)
