import re
import shutil

from manual import ROOT, run_examples


def test_the_examples_with_other_clients_run(start_worker, broker, prefix, unavailable, tmp_path, monkeypatch):
    if not shutil.which("kcat"):
        unavailable("kcat is not on PATH")
    start_worker()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPINESTREAM_PREFIX", prefix)
    page = (ROOT / "docs" / "kafka.md").read_text().replace("127.0.0.1:9092", broker)
    run_examples(re.sub(r"spinestream(?=\.(events|predictions))", prefix, page))
