import re

import pytest

from manual import PAGES, examples, run_examples

WITHOUT_KAFKA = [page for page in PAGES if examples(page.read_text()) and page.name != "kafka.md"]


@pytest.mark.parametrize("page", WITHOUT_KAFKA, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text())


@pytest.mark.parametrize("block", ["console\n$ echo 1\n2\n", "console\n$ false\n", "pycon\n>>> 1\n2\n"])
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_examples(f"```{block}```")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
