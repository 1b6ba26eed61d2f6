"""Inflict faults on workers under load, and check every output. Exits 1 if anything was lost, doubled or changed."""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from faults import verdict
from faults.cluster import Cluster, spinestream
from faults.scenarios import SCENARIOS
from local_worker import until
from stream_app.events import Report


def inflict(cluster: Cluster, names: list[str], faults: int) -> None:
    """Go through the scenarios in a seeded order, again and again."""
    order: list[str] = []
    for number in range(1, faults + 1):
        order = order or cluster.draw.sample(names, len(names))
        name, start, sent, answered = order.pop(), time.monotonic(), cluster.traffic.count, len(cluster.witness.outputs)
        print(f"{number:4} {name}: after {sent:,} events and {answered:,} outputs", end="", flush=True)
        SCENARIOS[name](cluster)
        cluster.settle()
        print(f"; caught up in {time.monotonic() - start:.0f} s")


def judge(cluster: Cluster) -> dict[str, int]:
    traffic, witness = cluster.traffic, cluster.witness
    traffic.rate = 0
    traffic.join()
    cluster.catch_up()
    for graph in list(traffic.sent):
        traffic.put(cluster.topics.events, [Report(f"end {graph}", graph=graph)], graph.encode())
    traffic.flush()
    until(lambda: all(f"end {graph}" in witness.answered for graph in traffic.sent))
    witness.running = False
    witness.join()
    cluster.export_journal()
    journal, replayed = cluster.folder / "journal.jsonl", cluster.folder / "replayed.jsonl"
    journal.write_bytes(b"".join(part.read_bytes() for part in cluster.journals))
    spinestream("replay", "--events", journal, "--out", replayed, "--counts-every", 10**9)
    return {
        "inputs that Kafka refused": traffic.failures.total(),
        **verdict.against_the_journal(traffic.sent, journal.read_bytes().splitlines()),
        **verdict.against_the_replay(witness.outputs, replayed, traffic.bad),
        "repeats that differ": witness.differing,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, help="default: one of each scenario")
    parser.add_argument("--events", type=int, default=0, help="send at least this many")
    parser.add_argument("--rate", type=int, default=1000, help="events a second (default: 1000)")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="SCENARIO")
    args = parser.parse_args()
    faults, folder = args.faults or len(args.only), Path(tempfile.mkdtemp(prefix="spinestream-chaos-"))
    print(f"Logs are in {folder}, which is kept if the run fails")
    with ExitStack() as stack:
        cluster = Cluster(stack, folder, args.seed, args.rate)
        cluster.witness.start()
        cluster.traffic.start()
        cluster.settle()
        inflict(cluster, args.only, faults)
        until(lambda: cluster.traffic.count >= args.events, 60 + 10 * args.events / args.rate)
        wrong = judge(cluster)
    print(
        f"\n{faults} faults, {cluster.traffic.count:,} events and {len(cluster.traffic.bad):,} bad records; "
        f"{len(cluster.witness.outputs):,} outputs and {cluster.witness.repeats:,} repeats"
    )
    print(*(f"{count:,} {what}" for what, count in wrong.items()), sep="\n")
    if any(wrong.values()):
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
