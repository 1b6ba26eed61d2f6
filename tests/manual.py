"""Run the examples of a page of the manual, in the current folder.

A `pycon` block is a doctest. In a `console` block, `$ cat FILE` makes the file from the lines
shown; any other command must succeed and, if lines are shown, print them, where `...` stands for
any text. One that ends in `&` runs until the end of the page, on a free port.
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

# A filter that exits early, as `head` and `grep -m1` do, closes its pipe. Whether the command
# before it then fails is a race. So these shell functions make each filter read all its input: the
# command always finishes, and its own exit status counts.
DRAINING_FILTERS = "".join(
    f"{name}() "
    f'{{ local status=0; command {name} "$@" || status=$?; cat >/dev/null; return $status; }}\n'
    for name in ("grep", "head", "sed", "awk")
)


def examples(text):
    return re.findall(r"(?ms)^```(console|pycon)\n(.*?)^```", text)


def needs_kafka(page):
    return any("127.0.0.1:9092" in block for _, block in examples(page.read_text()))


def run_examples(text):
    """Run a page's examples in order. Later ones see the files and Python names of earlier ones."""
    names = {}
    with ExitStack() as background:
        for kind, block in examples(_with_free_ports(text)):
            if kind == "pycon":
                names = _run_doctest(block, names)
            else:
                _run_console(block, background)


def _with_free_ports(text):
    replacements = dict(zip(("8080", "6066"), free_ports(2), strict=True))
    port = r"(?:(?<=localhost:)|(?<=--port ))\d+"
    return re.sub(port, lambda match: str(replacements[match[0]]), text)


def _run_doctest(block, names):
    """Return the Python names that are defined after the block."""
    test = doctest.DocTestParser().get_doctest(block, names, "example", None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False)
    assert not results.failed
    return test.globs


def _run_console(block, background):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for step in re.split(r"(?m)^\$ ", block)[1:]:
        command, shown = step.split("\n", 1)
        cat = re.fullmatch(r"cat (\S+)", command)
        if cat:
            Path(cat[1]).write_text(shown)
        elif command.endswith(" &"):
            process = background.enter_context(subprocess.Popen(command.split()[:-1], env=env))
            background.callback(process.kill)
        else:
            _check_command(command, shown, env)


def _check_command(command, shown, env):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", DRAINING_FILTERS + command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=env,
        timeout=300,
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    if shown:
        matches = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
        assert matches, f"{command}\n{done.stdout}"
