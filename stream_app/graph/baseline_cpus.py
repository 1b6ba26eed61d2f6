"""CPUs to compile for when the code is to run on other machines, as from an image or a wheel.

Kernels give the same answers on any of them, since none may reorder or fuse its arithmetic.
"""

import os
import sys
from typing import NamedTuple

from llvmlite import binding


class Cpu(NamedTuple):
    """A CPU by LLVM's name, and its features as LLVM lists them, such as "+avx,-sse4a"."""

    name: str
    features: str


_BASELINES = (  # the fastest first
    Cpu(
        "x86-64-v3",
        "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sahf,"
        "+sse3,+sse4.1,+sse4.2,+ssse3,+xsave",
    ),
    Cpu("generic", ""),  # any CPU of the architecture; on arm64 that includes NEON
)


def within(features: str) -> list[Cpu]:
    """The baselines whose code runs on a CPU with these features, the fastest first."""
    present = {"", *features.split(",")}
    return [cpu for cpu in _BASELINES if present.issuperset(cpu.features.split(","))]


def compile_for_baseline() -> None:
    """Have this process compile for the fastest baseline that it can itself run."""
    if "numba" in sys.modules:
        raise RuntimeError("the CPU to compile for must be chosen before numba is imported")
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on some systems
        features = ""
    fastest = within(features)[0]
    os.environ["NUMBA_CPU_NAME"] = fastest.name
    os.environ["NUMBA_CPU_FEATURES"] = fastest.features
