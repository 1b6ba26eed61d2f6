import pytest

from stream_app.evaluation import sample_data
from stream_app.graph import generators
from stream_app.inputs.files.output import write_csv


@pytest.fixture
def grid_files(tmp_path):
    """The flags for a 12 by 12 grid, whose labels look like formulas and like TeX."""
    dataset = generators.grid(12, 12, 3)
    ids = dataset.edges.ids
    ends = zip(dataset.edges.sources, dataset.edges.targets, strict=True)
    edges = [(ids[source], ids[target]) for source, target in ends]
    labels = [(vertex, f"=${label}$") for vertex, label in dataset.labels]
    write_csv(tmp_path / "edges.csv", ("source", "target"), edges)
    write_csv(tmp_path / "labels.csv", ("vertex", "label"), labels)
    return ["--edges", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv"]


@pytest.fixture
def sample_files(tmp_path, monkeypatch):
    """Work in a folder that holds the sample payments and sensor readings."""
    sample_data.write(tmp_path, sample_data.payments() | sample_data.sensors())
    monkeypatch.chdir(tmp_path)
