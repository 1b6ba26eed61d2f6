"""The commands that list vertices keep to one kind."""

import pytest


@pytest.fixture
def files(tmp_path):
    (tmp_path / "uses.csv").write_text("source,target\n0,0\n1,0\n2,0\n2,1\n3,1\n")
    (tmp_path / "labels.csv").write_text("vertex,label\n0,fraud\n3,ok\n")
    edges = "--edges", tmp_path / "uses.csv", "--target-kind", "device"
    return *edges, "--labels", tmp_path / "labels.csv", "--positive", "fraud"


def listed(result):
    assert result.status == 0, result.err
    return sorted(line.split(",")[0] for line in result.out.splitlines()[1:])


@pytest.mark.parametrize("command", ["predict", "rank", "suggest"])
def test_a_kind_is_listed_only_when_asked_for(cli, files, command):
    assert listed(cli(command, *files)) == ["1", "2"]
    assert listed(cli(command, *files, "--kind", "device")) == ["device:0", "device:1"]
    misspelt = cli(command, *files, "--kind", "devices")
    assert misspelt.status == 2
    assert "no vertex is of kind devices; the kinds are device" in misspelt.err


def test_where_labels_change_predict_leaves_kinds_out_too(cli, files):
    assert listed(cli("predict", *files, "--labelling", "changing")) == ["0", "1", "2", "3"]
