"""A user's own learner: the conformance checks, and the commands that take one."""

import json

import pytest

from stream_app import Guess, Learner, check_learner


class Commonest(Learner):
    def predict(self, vertex):
        return Guess(int(self.graph.class_sizes.argmax()))


class Forgetful(Commonest):
    latest = None

    def learn(self, vertex, label, trial):
        self.latest = label

    def predict(self, vertex):
        return super().predict(vertex) if self.latest is None else Guess(self.latest)


class Restless(Commonest):
    asked = 0

    def predict(self, vertex):
        self.asked += 1
        present = self.graph.class_sizes.nonzero()[0]
        return Guess(int(present[self.asked % len(present)]))


class Unwritten(Learner):
    pass


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        (Forgetful, "a snapshot restores it"),
        (Restless, "a query changes no later"),
        (Unwritten, "raised NotImplementedError"),
    ],
)
def test_the_conformance_checks_catch_a_broken_learner(kind, rule):
    with pytest.raises(AssertionError, match=rule):
        check_learner(kind)


@pytest.mark.parametrize(("name", "status"), [("Commonest", 0), ("Restless", 1), ("Absent", 2)])
def test_the_check_command_exits_by_its_verdict(cli, name, status):
    assert cli("check", f"{__file__}:{name}").status == status


@pytest.mark.parametrize("command", ["compare", "replay"])
def test_a_plug_in_runs_beside_a_built_in_learner(cli, grid_files, command):
    learners = ["--learner", f"{__file__}:Commonest", "--learner", "majority"]
    results = json.loads(cli(command, *grid_files, *learners, "--json").out)["learners"]
    assert results["Commonest"]["mistakes"] == results["majority"]["mistakes"]
