import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest
from llvmlite import binding

from stream_app.graph import baseline_cpus, kernel_cache
from stream_app.graph.compiling import when_compiling_begins

FILES = {
    "__init__": "",
    "sizes": "STEP = 1\nSCALE = 10\nUNUSED = 5\n",
    "inner": """
from typing import NamedTuple
from stream_app.graph.arrays import kernel
from toy.sizes import STEP

class Pair(NamedTuple):
    left: int; right: int

@kernel
def step(x):
    return x + STEP
""",
    "outer": """
from stream_app.graph.arrays import kernel
from toy import sizes
from toy.inner import Pair, step

@kernel
def scaled(pair):
    return step(pair.left) * sizes.SCALE
""",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose kernel calls one in another file, and reads constants in a third."""
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    (tmp_path / "temp").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return tmp_path / "toy"


def start():
    """Import the package afresh and call its kernel.

    Return the answer, and how often compiling was announced.
    """
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    importlib.invalidate_caches()
    outer = importlib.import_module("toy.outer")
    told = []
    when_compiling_begins(lambda: told.append(True))
    return outer.scaled(outer.Pair(1, 2)), len(told)


def edit(file, old, new):
    times = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    ("file", "old", "new", "answer"),
    [
        ("inner", "x + STEP", "x - STEP", 0),
        ("sizes", "STEP = 1", "STEP = 2", 30),
        ("sizes", "SCALE = 10", "SCALE = 11", 22),
        ("inner", "left: int; right: int", "right: int; left: int", 30),
    ],
)
def test_an_edit_in_another_file_reaches_a_kernel(toy, file, old, new, answer):
    assert start() == (20, 1)
    edit(toy / f"{file}.py", old, new)
    assert start() == (answer, 1)


def test_an_edit_that_a_kernel_does_not_depend_on_compiles_nothing(toy):
    start()
    edit(toy / "sizes.py", "UNUSED = 5", "UNUSED = 6")
    (toy / "inner.py").write_text("# a comment\n" + FILES["inner"])
    assert start() == (20, 0)


@pytest.mark.parametrize("blocked", [["toy/__pycache__"], ["toy/__pycache__", "home"]])
def test_an_installation_that_cannot_be_written_to_compiles_once(toy, blocked):
    for folder in blocked:
        (toy.parent / folder).touch()  # a file in its place stops even root
    assert [start(), start()] == [(20, 1), (20, 0)]


def test_a_temporary_folder_that_others_can_write_to_is_not_trusted(toy):
    start()
    spare = toy.parent / "temp" / f"spinestream-{os.getuid()}"
    shutil.rmtree(spare)
    (toy / "__pycache__").rename(spare)
    spare.chmod(0o777)
    assert start() == (20, 1)


def test_a_file_cut_short_is_compiled_again(toy):
    start()
    for file in (toy / "__pycache__").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert [start(), start()] == [(20, 1), (20, 0)]


def test_another_process_finds_what_was_compiled_ahead_even_if_the_package_has_moved(toy):
    start()
    (toy.parent / "moved").mkdir()
    toy.rename(toy.parent / "moved" / "toy")
    assert run_elsewhere(toy.parent / "moved" / "toy") == ["20"]


def run_elsewhere(toy, first="", **variables):
    """Call the kernel in a new process. Return the words that it printed."""
    program = (
        f"{first}\n"
        "from stream_app.graph.compiling import when_compiling_begins\n"
        "from toy.outer import Pair, scaled\n"
        "when_compiling_begins(lambda: print('compiling'))\n"
        "print(scaled(Pair(1, 2)))"
    )
    run = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=toy.parent,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


PORTABLY = "from stream_app.graph import baseline_cpus; baseline_cpus.compile_for_baseline()"
needs_avx2 = pytest.mark.skipif(
    not binding.get_host_cpu_features().get("avx2"), reason="it runs code for x86-64-v3"
)


def test_what_was_compiled_for_a_baseline_is_used_on_the_hosts_own_cpu(toy):
    assert run_elsewhere(toy, PORTABLY) == ["compiling", "20"]
    assert start() == (20, 0)


@needs_avx2
def test_only_baseline_code_serves_another_model_of_cpu(toy):
    start()
    assert run_elsewhere(toy, NUMBA_CPU_NAME="haswell") == ["compiling", "20"]
    run_elsewhere(toy, PORTABLY)
    assert run_elsewhere(toy, NUMBA_CPU_NAME="broadwell") == ["20"]


@needs_avx2
def test_a_cpu_that_lacks_a_feature_of_the_baseline_compiles_for_itself(toy):
    run_elsewhere(toy, PORTABLY)
    assert run_elsewhere(toy, NUMBA_ENABLE_AVX="0") == ["compiling", "20"]


def test_an_arm_cpu_has_only_the_generic_baseline():
    assert baseline_cpus.within("+aes,+crc,+fp-armv8,+lse,+neon") == [("generic", "")]


def test_a_baseline_cannot_be_chosen_once_numba_has_its_cpu():
    with pytest.raises(RuntimeError, match="before numba is imported"):
        baseline_cpus.compile_for_baseline()


def test_what_a_wheel_brings_is_used_and_never_added_to(toy, monkeypatch):
    shipped = toy.parent / "compiled"
    monkeypatch.setattr(kernel_cache, "SHIPPED", shipped)
    run_elsewhere(toy, PORTABLY, NUMBA_CACHE_DIR=str(shipped))
    files = set(shipped.iterdir())
    assert start() == (20, 0)
    edit(toy / "sizes.py", "SCALE = 10", "SCALE = 11")  # its callee is still the baseline's
    assert start() == (22, 1)
    assert set(shipped.iterdir()) == files


def test_no_kernel_rounds_differently_where_a_cpu_can_fuse_a_product_and_a_sum(toy):
    edit(toy / "inner.py", "x + STEP", "(x + 2.0**-30) * (x - 2.0**-30) - x")  # fused, it is not 0
    assert start() == (0, 1)
    assert run_elsewhere(toy, NUMBA_CPU_NAME="generic") == ["compiling", "0.0"]


def test_the_build_takes_the_versions_that_an_installation_will():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    _setuptools, *for_compiling = project["build-system"]["requires"]
    assert set(for_compiling) <= set(project["project"]["dependencies"])
