import pytest

from stream_app.inputs.records.mapping import load


@pytest.fixture
def mapping(tmp_path, monkeypatch):
    """Call with a mapping's text, which goes into sources.toml in the current folder."""
    monkeypatch.chdir(tmp_path)

    def loaded(text):
        (tmp_path / "sources.toml").write_text(text)
        return load("sources.toml")

    return loaded
