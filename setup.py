"""Compiles the default learners' loops into the wheel. pyproject.toml has the rest of the build."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PROGRAM = """
from stream_app.graph.baseline_cpus import compile_for_baseline
compile_for_baseline()
from stream_app.api.precompiling import precompile
precompile()
"""


class BuildWithKernels(build_py):
    """A failure only warns, since a kernel that the wheel lacks is compiled on first use."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        built = Path(self.build_lib).resolve()
        kernels = built / "stream_app" / "compiled"
        shutil.rmtree(kernels, ignore_errors=True)  # an earlier build's
        with tempfile.TemporaryDirectory() as empty:
            # A kernel that was found in one of the user's caches would be left out of the wheel.
            no_caches = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), empty)
            environment = os.environ | no_caches | {"NUMBA_CACHE_DIR": str(kernels)}
            environment.pop("PYTHONSAFEPATH", None)  # so that the built package is imported
            command = [sys.executable, "-B", "-c", PROGRAM]
            compiling = subprocess.run(command, cwd=built, env=environment, check=False)
        if compiling.returncode:
            self.warn("the loops could not be compiled now, so their first use will compile them")


setup(cmdclass={"build_py": BuildWithKernels})
