"""Files and frames as real tools write them, each with its right result.

The cases lie beside the real graphs.
"""

import csv
import json
import warnings
from pathlib import Path

import pytest


def run(cli, files, args):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    return cli(*args)


def words(case, field):
    given = case.get(field, [])
    return [given] if isinstance(given, str) else given


def fault_of_program(program):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(program, {})
    except Exception as error:
        return repr(error)
    return None


def fault_of(case, cli):
    if "program" in case:
        return fault_of_program(case["program"])
    done = run(cli, case["files"], case["args"])
    word = case.get("refuses") or case.get("may_refuse") or case.get("may_warn")
    if done.status == 2 and word:
        return None if word is True or word in done.err else f"the refusal lacks {word}: {done.err}"
    only_says = set(case) == {"kind", "files", "args", "right", "says"}  # a refusal may say it
    if (done.status and not (only_says and done.status == 2)) or "refuses" in case:
        return f"status {done.status}: {done.err}"
    if "may_warn" in case and "warning" in done.err and case["may_warn"] in done.err:
        return None
    found = {}
    if "counts" in case:
        totals = json.loads(done.out)
        found["counts"] = type(case["counts"])([totals["vertices"], totals["edges"]])
    if "labels" in case or "predicted" in case:
        rows = {row["vertex"]: row["label"] for row in csv.DictReader(done.out.splitlines())}
        found |= {
            "labels": {vertex: rows.get(vertex) for vertex in case.get("labels", ())},
            "predicted": [vertex for vertex in case.get("predicted", ()) if rows.get(vertex)],
        }
    wrong = {key: value for key, value in found.items() if key in case and value != case[key]}
    missing = [word for word in words(case, "says") if word not in done.err]
    missing += [word for word in words(case, "prints") if word not in done.out]
    missing += [f"no {word}" for word in words(case, "lacks") if word in done.out]
    if "same_as" in case:
        plainer = case["same_as"]
        expected = run(cli, plainer.get("files", {}), plainer.get("args", case["args"]))
        if expected.status or expected.out != done.out:
            wrong["output"] = (done.out, expected.out, expected.err)
    return f"{wrong} {missing}: {done.err}" if wrong or missing else None


@pytest.mark.parametrize("name", ["files.jsonl", "inputs.jsonl"])
def test_every_case_gives_its_right_result(name, data, cli, tmp_path, monkeypatch):
    cases = list(map(json.loads, (data.parent / name).read_text().splitlines()))
    faults = {}
    for number, case in enumerate(cases):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        fault = fault_of(case, cli)
        if fault:
            faults[case["kind"]] = fault
    assert len(cases) >= 30
    assert not faults, "\n".join(f"{kind}: {fault}" for kind, fault in faults.items())
