import re

import pytest

from manual import PAGES, examples, needs_kafka, run_examples

WITHOUT_KAFKA = [
    chapter for chapter in PAGES if examples(chapter.read_text()) and not needs_kafka(chapter)
]


@pytest.mark.slow
@pytest.mark.parametrize("chapter", WITHOUT_KAFKA, ids=lambda chapter: chapter.name)
def test_the_examples_run(chapter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(chapter.read_text())


@pytest.mark.parametrize(
    "block", ["console\n$ echo 1\n2\n", "console\n$ false\n", "pycon\n>>> 1\n2\n"]
)
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_examples(f"```{block}```")


@pytest.mark.parametrize("first_line", ["head -1", "grep -m1 1", "sed 1q", "awk '{print; exit}'"])
def test_a_filter_that_leaves_early_neither_fails_an_example_nor_hides_its_failure(first_line):
    run_examples(f"```console\n$ seq 200000 | {first_line}\n1\n```")  # more than a pipe holds
    with pytest.raises(AssertionError):
        run_examples(f"```console\n$ (seq 200000; false) | {first_line}\n1\n```")


def test_a_filter_that_finds_nothing_fails_an_example():
    with pytest.raises(AssertionError):
        run_examples("```console\n$ echo 1 | grep -m1 2\n```")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("chapter", PAGES, ids=lambda chapter: chapter.name)
def test_the_links_lead_somewhere(chapter):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", chapter.read_text()):
        target = chapter.parent / (path or chapter.name)
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target)
