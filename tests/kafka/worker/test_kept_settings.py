"""What a worker says of graphs that differ from its flags."""

import subprocess

import pytest

from stream_app.engine import Engine
from stream_app.events import Configure, Defaults, Label, Limits, Link, Settings, decode
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.worker.kept_settings import notices

CLUSTER = Connection("127.0.0.1:9092", "shop")
NAMES = "plain", 'it\'s $(echo no) `echo no` "so"', "-x\n\x1b[2J\x7f%s\\n é\u202e"
FULL = Defaults(
    learners=["auto"],
    window=7,
    limits=Limits(vertices=50),
    settings=Settings(
        labelling="changing",
        positive="o'k",
        repeated_edges="sum",
        edge_lifetime=9.5,
        link=Link(knn=3),
        alert_above=0.5,
    ),
)


def begun_under(defaults, names):
    engine = Engine()
    engine.apply(defaults)
    for name in names:
        engine.apply(Configure(graph=name))
    return engine


@pytest.mark.parametrize(("old", "new"), [(Defaults(), FULL), (FULL, Defaults())])
def test_the_command_gives_the_graphs_what_the_flags_say(old, new):
    engine = begun_under(old, NAMES)
    [notice] = notices(engine.graphs.values(), new, CLUSTER)
    summary, command = notice.split("\n")
    assert summary.isprintable()
    assert command.isascii()
    assert command.isprintable()
    script = f'spinestream() {{ echo "$@"; cat; }}; {command}'
    shell = subprocess.run(["sh", "-c", script], capture_output=True, check=True)
    flags, *lines = shell.stdout.splitlines()
    assert flags == b"send --events - --broker=127.0.0.1:9092 --prefix=shop"
    for line in lines:
        engine.apply(*decode(line))
    assert tuple(engine.graphs) == NAMES
    assert notices(engine.graphs.values(), new, CLUSTER) == []


def test_only_what_differs_is_named_and_shared_limits_never_do():
    engine = begun_under(Defaults(), ["old"])
    flags = Defaults(
        settings=Settings(positive="fraud"),
        limits=Limits(graphs=5, total_memory_mb=900),
    )
    engine.apply(flags)
    engine.apply(Label("a", "fraud", graph="new"))
    [notice] = notices(engine.graphs.values(), flags, CLUSTER)
    assert notice.startswith('graph old keeps positive null (flags: "fraud"). ')


def test_many_graphs_give_a_few_lines():
    engine = begun_under(Defaults(learners=["majority"]), [f"g{k}" for k in range(1000)])
    for k in range(300):
        engine.apply(Configure(window=k + 1, graph=f"g{k}"))
    said = notices(engine.graphs.values(), Defaults(), CLUSTER)
    assert said[0].startswith("700 graphs")
    assert "690 more" in said[0]
    assert "296 graphs" in said[-1]
    assert len("".join(said)) < 4000
