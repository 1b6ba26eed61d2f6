"""Whole commands on large files: time and peak memory, from the start of the process."""

import tempfile
from pathlib import Path

from benchmarks.graphs import file_flags, hub_heavy, write_dataset
from benchmarks.measure import DATA, Usage, interleaved_medians, print_ratio, run_python
from stream_app.engine import warm_up

NETWORKX = """
import lzma, sys, networkx
with lzma.open(sys.argv[1], "rt") as lines:
    graph = networkx.parse_edgelist(line for line in lines if line[0].isdigit())
list(networkx.dfs_preorder_nodes(graph))
"""


def replay(*flags: object) -> Usage:
    return run_python("-m", "stream_app", "replay", *flags)


def against_networkx(folder: Path) -> None:
    florida = DATA / "raw" / "FLA.gr.xz"
    labels = folder / "first.csv"
    labels.write_text("vertex,label\n1,north\n500000,south\n")
    ours = replay("--edges", florida, "--labels", labels, "--learner", "spine")
    theirs = run_python("-c", NETWORKX, florida)
    what = "load FLA and answer, to networkx's read and search"
    print_ratio(what, ours.seconds, theirs.seconds, "s", at_most=1)
    print_ratio("its peak memory", ours.megabytes, theirs.megabytes, "MB", at_most=2 / 3)


def hub_heavy_at_two_sizes(folder: Path) -> None:
    """Load each graph from CSV, and run trials on a tenth of it with the default learners."""
    small = replay(*write_dataset(hub_heavy(100_000, 10_000), folder))
    large = replay(*write_dataset(hub_heavy(1_000_000, 100_000), folder))
    print_ratio("peak memory on the hub-heavy graph", large.megabytes, 2000, "MB", at_most=1)
    print_ratio("its time at 1,000,000 vertices, to 100,000", large.seconds, small.seconds, "s")
    print_ratio("its memory, to the same", large.megabytes, small.megabytes, "MB")


def run() -> None:
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        against_networkx(Path(folder))
        hub_heavy_at_two_sizes(Path(folder))

    roads = replay(*file_flags("road_newyork"), "--learner", "spine")
    what = f"peak memory of all of road_newyork with spine, in {roads.seconds:.1f} s"
    print_ratio(what, roads.megabytes, 1000, "MB", at_most=1)
    help_seconds, cora_seconds = interleaved_medians(
        5,
        lambda: run_python("-m", "stream_app", "--help").seconds,
        lambda: replay(*file_flags("cora")).seconds,
    )
    print(f"--help takes {help_seconds:.2f} s, and a replay of cora {cora_seconds:.2f} s")
