"""Drive the worker's commit protocol through seeded faults, with no broker.

Exits 1 if the guarantee breaks.
"""

import argparse
import logging
import math
import sys
from collections import Counter

from simulation.rounds import FAULTS, Broken, run_round

parser = argparse.ArgumentParser(prog="tools/simulate", description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="of the first round")
parser.add_argument(
    "--faults", type=int, default=10_000, help=f"in rounds of {FAULTS} (default: 10000)"
)
args = parser.parse_args()
logging.disable(logging.WARNING)  # the workers would tell of each fault
struck = Counter[str]()
rounds = math.ceil(args.faults / FAULTS)
for seed in range(args.seed, args.seed + rounds):
    try:
        struck += run_round(seed)
    except Broken as broken:
        sys.exit(f"--seed {seed} --faults {FAULTS}: {broken}")
print(f"{struck.total():,} faults, and nothing was lost, doubled or different")
print(*(f"{count:,} {kind}" for kind, count in struck.most_common()), sep="\n")
