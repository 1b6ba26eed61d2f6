import re

import pytest

from manual import PAGES, examples, needs_kafka, run_examples

WITHOUT_KAFKA = [chapter for chapter in PAGES if examples(chapter.read_text()) and not needs_kafka(chapter)]


@pytest.mark.slow
@pytest.mark.parametrize("chapter", WITHOUT_KAFKA, ids=lambda chapter: chapter.name)
def test_the_examples_run(chapter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(chapter.read_text())


@pytest.mark.parametrize("block", ["console\n$ echo 1\n2\n", "console\n$ false\n", "pycon\n>>> 1\n2\n"])
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_examples(f"```{block}```")


@pytest.mark.parametrize("chapter", PAGES, ids=lambda chapter: chapter.name)
def test_the_links_lead_somewhere(chapter):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", chapter.read_text()):
        target = chapter.parent / (path or chapter.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
