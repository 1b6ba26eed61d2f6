"""Run the suites named, or all of them.

A suite is a module of `benchmarks.suites` with a `run()`. If it has `PARTS`, some can be chosen,
as in `relations:telegram,aifb`.
"""

import argparse
import pkgutil
from importlib import import_module

from benchmarks import suites

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
parser.add_argument("suite", nargs="*", help=f"any of: {', '.join(names)}")

runs = []
for choice in parser.parse_args().suite or names:
    name, _, listed = choice.partition(":")
    if name not in names:
        parser.error(f"no suite named {name}; choose from {', '.join(names)}")
    suite = import_module(f"benchmarks.suites.{name}")
    parts = listed.split(",") if listed else []
    known_parts = getattr(suite, "PARTS", ())
    for part in parts:
        if part not in known_parts:
            parser.error(f"{name} has no part {part}; it has {', '.join(known_parts) or 'none'}")
    runs.append((choice, suite, parts))

for choice, suite, parts in runs:
    print(f"\n== {choice}", flush=True)
    if parts:
        suite.run(parts)
    else:
        suite.run()
