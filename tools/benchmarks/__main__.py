"""Run the suites named, or all of them. A suite is a module of `benchmarks.suites` with a `run()`."""

import argparse
import pkgutil
from importlib import import_module

from benchmarks import suites

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
parser.add_argument("suite", nargs="*", help=f"any of: {', '.join(names)}")
chosen = parser.parse_args().suite or names
if unknown := set(chosen) - set(names):
    parser.error(f"no suite named {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
for name in chosen:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.suites.{name}").run()
