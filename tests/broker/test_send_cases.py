"""`send` takes a label file's only class as positive, unless the graph has other classes."""

from local_worker import until


def test_cases_set_the_positive_class_and_later_clears_do_not(
    on_kafka, other_client, start_worker, ask, tmp_path
):
    edges = tmp_path / "edges.csv"
    edges.write_text("".join(f"{k},{k + 1}\n" for k in range(99)))
    for label, vertices in (("fraud", range(30)), ("ok", range(60, 90))):
        (tmp_path / label).write_text(
            "vertex,label\n" + "".join(f"{k},{label}\n" for k in vertices)
        )

    cases = on_kafka("send", "--edges", edges, "--labels", tmp_path / "fraud", "--history")
    assert "every label is fraud, so that class is taken as --positive" in cases.err
    clears = on_kafka("send", "--labels", tmp_path / "ok", "--history")
    assert "its own classes are unknown" in clears.err
    start_worker("--learner", "spine")
    until(lambda: other_client.read("spines"))
    assert on_kafka("send", "--edges", edges, "--labels", tmp_path / "ok", "--history").status == 0

    settings = [event for event in other_client.read("events") if event["type"] == "configure"]
    assert [event["positive"] for event in settings] == ["fraud"]
    assert (ask("0")["score"], ask("60")["score"]) == (1, 0)
