"""Files as real tools write them, each with its right result. The cases lie beside the real graphs."""

import csv
import json
from pathlib import Path


def fault_of(case, done):
    if done.status == 2 and (word := case.get("refuses") or case.get("may_refuse")):
        return None if word is True or word in done.err else f"the refusal lacks {word}: {done.err}"
    if done.status or "refuses" in case:
        return f"status {done.status}: {done.err}"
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
    says = case.get("says", [])
    missing = [word for word in ([says] if isinstance(says, str) else says) if word not in done.err]
    wrong = {key: value for key, value in found.items() if key in case and value != case[key]}
    return f"{wrong} {missing}: {done.err}" if wrong or missing else None


def test_every_case_gives_its_right_result(data, cli, tmp_path, monkeypatch):
    cases, faults = list(map(json.loads, (data.parent / "files.jsonl").read_text().splitlines())), {}
    for number, case in enumerate(cases):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        for name, text in case["files"].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode())
        if fault := fault_of(case, cli(*case["args"])):
            faults[case["kind"]] = fault
    assert len(cases) >= 30
    assert faults == {}
