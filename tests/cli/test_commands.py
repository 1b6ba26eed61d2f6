import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stream_app import cli as package
from stream_app.evaluation.random_events import random_events
from stream_app.events import Configure, encode

SPINESTREAM = [sys.executable, "-m", "stream_app"]
FILES = "--edges", "edges.csv", "--labels", "labels.csv"

MODULES = sorted(Path(package.__file__).parent.glob("*.py"))
COMMANDS = [path.stem.replace("_", " ") for path in MODULES if "\nEXAMPLE = " in path.read_text()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target,time\nc,d,3\na,b,1\nb,c,2\nx,y,4\n")
    (tmp_path / "labels.csv").write_text("vertex,label\nd,=1+1\na,=1+1\nz,ok\n")
    (tmp_path / "points.csv").write_text("x\n0\n1\n3\n50\n51\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(cli, command):
    assert f"example:\n  spinestream {command}" in cli(*command.split(), "--help").out


def test_the_list_of_commands_has_whole_sentences(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    for group in ([], ["graph"]):
        listing = cli(*group, "--help").out
        summaries = re.findall(r"(?m)^    \w+ +(.+)$", listing)
        assert len(summaries) >= 5
        assert [summary for summary in summaries if not summary.endswith(".")] == []


def test_help_loads_no_numerical_library_and_a_replay_no_faust():
    def imported(*words):
        report = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "stream_app", *words],
            capture_output=True,
            text=True,
        )
        return {line.split("|")[-1].strip() for line in report.stderr.splitlines()}

    assert imported("--help") & {"argparse", "numpy", "numba", "scipy", "faust"} == {"argparse"}
    assert imported("replay", *FILES) & {"numba", "faust", "aiokafka"} == {"numba"}


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "labels.csv").write_text("vertex,label\na,é\n")
    ascii_locale = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*SPINESTREAM, "replay", *FILES, "--json"], env=ascii_locale)
    assert "é".encode() in output


def test_the_version_is_shown(cli):
    assert cli("--version").out.startswith("spinestream 0.")


def test_a_replay_prints_its_totals_and_writes_its_events(cli):
    totals = json.loads(cli("replay", *FILES, "--json").out)
    assert (totals["vertices"], totals["edges"], totals["components"]) == (7, 4, 3)
    assert totals["learners"] == {
        name: {"trials": 3, "mistakes": 2, "abstained": 2} for name in ("auto", "spine")
    }
    kinds = [
        json.loads(line)["type"] for line in cli("replay", *FILES, "--out", "-").out.splitlines()
    ]
    assert kinds == ["spine", *["prediction"] * 3, *["mistakes"] * 2]


def test_timed_edges_arrive_in_order_among_the_trials(cli):
    def outputs(*flags):
        lines = cli("replay", *FILES, "--timed", *flags, "--out", "-").out.splitlines()
        return [row.get("vertex") or row["edges"] for row in map(json.loads, lines)]

    assert outputs("--undirected")[:6] == [1, "a", 2, 3, "d", 4]
    assert outputs()[:3] == [1, "a", "d"]  # an interaction gives a spine record only on a rebuild


def test_bitcoin_ratings_replay_in_time_order(cli, data):
    folder = data / "graphs" / "bitcoin_otc"
    files = ["--edges", folder / "ratings.csv", "--labels", folder / "labels.csv"]
    totals = json.loads(cli("replay", *files, "--timed", "--unweighted", "--json").out)
    assert totals["edges"] == 21492
    assert totals["learners"]["auto"]["trials"] == 316
    assert totals["bounds"] == {}


def test_a_replay_resumes_from_its_saved_state(cli, tmp_path):
    lines = [encode(event) for event in (Configure(["pounce", "auto"]), *random_events(0, 400))]
    for name, part in (("whole", lines), ("first", lines[:200]), ("second", lines[200:])):
        (tmp_path / name).write_bytes(b"\n".join(part))

    def answers(*flags):
        outputs = cli("replay", *flags, "--out", "-").out.splitlines()
        return [line for line in outputs if '"prediction"' in line]

    first = answers("--events", "first", "--save-state", "state")
    second = answers("--events", "second", "--load-state", "state")
    assert first and second
    assert first + second == answers("--events", "whole")


def test_a_saved_graph_takes_more_labels_without_its_edges(cli, tmp_path):
    cli("replay", *FILES, "--save-state", "state")
    (tmp_path / "more.csv").write_text("vertex,label\nb,=1+1\n")
    totals = json.loads(
        cli("replay", "--load-state", "state", "--labels", "more.csv", "--json").out
    )
    assert totals["learners"]["auto"] == {"trials": 4, "mistakes": 2, "abstained": 2}


def test_predict_labels_every_other_vertex_and_writes_no_formula(cli):
    rows = [row.rsplit(",", 1)[0] for row in cli("predict", *FILES).out.splitlines()]
    assert rows == ["vertex,label", 'b,"\'=1+1"', 'c,"\'=1+1"', "x,", "y,"]


def test_points_are_built_and_clustered(cli):
    built = cli("graph", "build", "--points", "points.csv", "--knn", 1)
    assert built.out.split() == ["source,target,weight", "0,1,1.0", "1,2,1.0", "3,4,1.0"]
    assert "2 components" in built.err
    assert "--knn 2 would connect them all" in built.err
    clustered = cli("graph", "cluster", "--points", "points.csv", "--knn", 1)
    assert clustered.out.split() == ["vertex,cluster", "0,0", "1,0", "2,0", "3,1", "4,1"]


def test_harmonic_warns_before_a_slow_run(cli, tmp_path):
    (tmp_path / "edges.csv").write_text("".join(f"{k},{k + 1}\n" for k in range(6000)))
    done = cli("replay", "--edges", "edges.csv", "--learner", "harmonic")
    assert "slow on 6,001 vertices" in done.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["replay"], "give a graph"),
        (["replay", "--edges", "absent.csv"], "absent.csv: No such file"),
        (["replay", "--events", "."], "Is a directory"),
        (["replay", *FILES, "--learner", "no\x1bpe"], "no learner named no\\x1bpe"),
        (["replay", *FILES, "--out", "edges.csv"], "is also an input"),
        (["replay", *FILES, "--load-state", "edges.csv"], "not a spinestream snapshot"),
        (["replay", *FILES, "--limit", "vertices=3"], "the limit is 3"),
        (["compare", "--edges", "edges.csv"], "there are no labels"),
        (["compare", *FILES, "--plot", "plot.doc"], ".png, .svg or .pdf"),
        (["graph", "build", "--points", "points.csv"], "choose one way to link"),
        (["worker", "--broker", "nonsense:port"], "is not HOST:PORT"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(cli, words, message):
    done = cli(*words)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize("ending", ["Ctrl-C", "closed pipe"])
def test_an_interrupted_run_ends_quietly(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*SPINESTREAM, "replay", "--events", "-", "--out", "-"], text=True, **pipes
    ) as process:
        print('{"type": "query", "vertex": "a"}', file=process.stdin, flush=True)
        assert '"prediction"' in process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            print('{"type": "query", "vertex": "a"}', file=process.stdin, flush=True)
        assert (process.wait(60), process.stderr.read()) == (130 if ending == "Ctrl-C" else 141, "")
