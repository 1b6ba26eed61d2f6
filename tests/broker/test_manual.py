import re
import shutil

import pytest

from manual import PAGES, needs_kafka, run_examples


@pytest.mark.parametrize(
    "chapter", list(filter(needs_kafka, PAGES)), ids=lambda chapter: chapter.name
)
def test_the_examples_run(
    chapter, start_worker, broker, prefix, unavailable, tmp_path, monkeypatch
):
    if not shutil.which("kcat"):
        unavailable("kcat is not on PATH")
    text = chapter.read_text().replace("127.0.0.1:9092", broker)
    if "$ spinestream worker" not in text:
        start_worker()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPINESTREAM_PREFIX", prefix)
    run_examples(re.sub(r"spinestream(?=\.(events|predictions))", prefix, text))
