import subprocess
import sys
from contextlib import suppress

import pytest

from driving import Driven, parsed
from stream_app.engine import Engine, snapshot
from stream_app.errors import EventError
from stream_app.events import (
    Configure,
    Defaults,
    DeleteGraph,
    Edge,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Limits,
    Query,
)


@pytest.mark.parametrize("learner", ["auto", "pounce", "specialists", "majority"])
def test_a_class_that_no_vertex_holds_gives_up_its_place(learner):
    model = Driven("a-b b-c", learner, limits={"classes": 10})
    sizes = []
    for k in range(300):
        model.tell(a=f"class {k:03}")
        assert model.ask("b").label == f"class {k:03}"
        model.tell(a=None)
        sizes.append(len(snapshot.dump(model.engine)) - k)  # the window takes a byte for each trial
    assert sizes[-1] < 1.1 * sizes[50]


def test_a_limit_can_be_raised():
    model = Driven("a-b", limits={"edges": 1})
    with pytest.raises(EventError, match="the limit is 1"):
        model.add("b-c")
    model.engine.apply(Configure(limits={"edges": 2}))
    assert model.add("b-c")[0].edges == 2


def test_an_unscored_query_changes_no_count_and_no_later_answer():
    model = Driven("a-b b-c c-d", "auto", "spine")
    model.tell(a="x", scored=False)
    model.engine.apply(Query("c", scored=False))
    model.tell(d="y", scored=False)
    model.tell(c="y")
    assert (model.counts(1).trials, model.counts(1).mistakes) == (1, 0)


def test_a_numbered_update_that_lacks_a_piece_fails_whole():
    model = Driven("a-b")
    model.engine.apply(GraphUpdate(parsed("b-c"), more=True, nth_piece=1))
    with pytest.raises(EventError, match="piece"):
        model.engine.apply(GraphUpdate(parsed("d-e"), nth_piece=3))
    assert model.graph.edges == 1
    model.engine.apply(GraphUpdate(parsed("b-c"), more=True, nth_piece=1))
    assert model.engine.apply(GraphUpdate(parsed("d-e"), nth_piece=2))[0].edges == 3


def test_the_graphs_share_a_total_and_a_deletion_makes_room():
    engine = Engine()
    path = [Edge(k, k + 1) for k in range(1500)]
    engine.apply(Defaults(limits=Limits(total_memory_mb=2)))
    for name in "ab":
        engine.apply(GraphUpdate(path, graph=name))
    with pytest.raises(EventError, match="total_memory_mb"):
        snapshot.load(snapshot.dump(engine)).apply(GraphUpdate(path, graph="c"))
    engine.apply(DeleteGraph(graph="a"))
    assert engine.apply(GraphUpdate(path, graph="c"))[0].edges == 1500


def flood(kind):
    """Print by how many MB the peak grows under a limit of 100, over events with long texts."""

    def peak():
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024

    events = {
        "pieces": lambda text, k: GraphUpdate([Edge(text, "a")], more=True),
        "queries": lambda text, k: Query(text),
        "features": lambda text, k: Features(
            f"v{k}", {"id": text, **{f"x{n}": k + n / 7 for n in range(20)}}
        ),
        "ageing": lambda text, k: GraphUpdate([Edge(text[-40:], f"hub {k % 100}")], time=k),
        "activity": lambda text, k: Interaction(
            k % 3000, k % 2999, f"r{k % 31}", {f"x{n}": k for n in range(8)}, time=k
        ),
        "graphs": lambda text, k: Label("a", "x", graph=f"g{k % 5000}"),
    }[kind]
    learner = "spine" if kind == "activity" else "auto"  # whose samples would fill the limit first
    engine = Driven(
        "a-b",
        learner,
        limits={"memory_mb": 100},
        edge_lifetime="900d" if kind == "ageing" else None,
    ).engine
    for event in (*(events("warm" * k, k) for k in range(1, 9)), Label("a", "x"), Query("b")):
        engine.apply(event)
    before = peak()
    for k in range({"ageing": 150_000, "activity": 35_000}.get(kind, 60_000)):
        with suppress(EventError):
            engine.apply(events(f"{k:04000}", k))
    print(peak() - before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "most"),
    [
        ("pieces", 150),
        ("queries", 150),
        ("features", 150),
        ("ageing", 150),
        ("activity", 150),
        ("graphs", 5000 * 0.05),
    ],
)
def test_the_real_peak_follows_the_limit(kind, most):
    code = (
        f"import runpy, sys; sys.path[:0] = {sys.path!r}; "
        f"runpy.run_path({__file__!r})['flood']({kind!r})"
    )
    assert float(subprocess.check_output([sys.executable, "-c", code])) < most
