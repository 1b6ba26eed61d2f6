"""Run the examples of a page of the manual, in the current folder.

A `pycon` block is a doctest. In a `console` block, `$ cat FILE` makes the file from the lines shown; any other command
must succeed and, if lines are shown, print them, where `...` stands for any text. One that ends in `&` runs
until the end of the page, on a free port.
"""

import doctest
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from local_kafka import free_ports

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(text):
    return re.findall(r"(?ms)^```(console|pycon)\n(.*?)^```", text)


def needs_kafka(page):
    return any("127.0.0.1:9092" in block for _, block in examples(page.read_text()))


def run_examples(text):
    ports = dict(zip(("8080", "6066"), free_ports(2), strict=True))
    with ExitStack() as background:
        _run(re.sub(r"(?:(?<=localhost:)|(?<=--port ))\d+", lambda port: str(ports[port[0]]), text), background)


def _run(text, background):
    names = {}
    for kind, block in examples(text):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, "example", None, 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed
            names = test.globs
            continue
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, shown = step.split("\n", 1)
            if made := re.fullmatch(r"cat (\S+)", command):
                Path(made[1]).write_text(shown)
                continue
            env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
            if command.endswith(" &"):
                process = background.enter_context(subprocess.Popen(command.split()[:-1], env=env))
                background.callback(process.kill)
                continue
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", command], capture_output=True, text=True, env=env, timeout=300
            )
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            same = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
            assert same or not shown, f"{command}\n{done.stdout}"
