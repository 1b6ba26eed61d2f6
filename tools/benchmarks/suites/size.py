"""Whole commands on large files: time and peak memory, from the start of the process."""

import tempfile
from pathlib import Path

from benchmarks.graphs import files, hub_heavy, written
from benchmarks.measure import DATA, in_turn, process, ratio
from stream_app.engine import warm_up

NETWORKX = """
import lzma, sys, networkx
with lzma.open(sys.argv[1], "rt") as lines:
    graph = networkx.parse_edgelist(line for line in lines if line[0].isdigit())
list(networkx.dfs_preorder_nodes(graph))
"""


def replay(*flags: object) -> tuple[float, float]:
    return process("-m", "stream_app", "replay", *flags)


def hubs(folder: Path, vertices: int) -> tuple[float, float]:
    """Load a hub-heavy graph from CSV, and run trials on a tenth of it with the default learners."""
    return replay(*written(hub_heavy(vertices, vertices // 10), folder))


def run() -> None:
    warm_up()
    with tempfile.TemporaryDirectory() as name:
        folder, florida = Path(name), DATA / "raw" / "FLA.gr.xz"
        (folder / "first.csv").write_text("vertex,label\n1,north\n500000,south\n")
        ours = replay("--edges", florida, "--labels", folder / "first.csv", "--learner", "spine")
        theirs = process("-c", NETWORKX, florida)
        ratio("load FLA and answer, to networkx's read and search", ours[0], theirs[0], "s", at_most=1)
        ratio("its peak memory", ours[1], theirs[1], "MB", at_most=2 / 3)
        small, large = hubs(folder, 100_000), hubs(folder, 1_000_000)
        ratio("peak memory on the hub-heavy graph", large[1], 2000, "MB", at_most=1)
        ratio("its time at 1,000,000 vertices, to 100,000", large[0], small[0], "s")
        ratio("its memory at 1,000,000 vertices, to 100,000", large[1], small[1], "MB")

    seconds, peak = replay(*files("road_newyork"), "--learner", "spine")
    ratio(f"peak memory of all of road_newyork with spine, in {seconds:.1f} s", peak, 1000, "MB", at_most=1)
    starts = in_turn(5, lambda: process("-m", "stream_app", "--help")[0], lambda: replay(*files("cora"))[0])
    print("--help takes {:.2f} s, and a replay of cora {:.2f} s".format(*starts))
