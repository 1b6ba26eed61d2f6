"""Inflict faults on workers under load, and check every output. Exits 1 if anything was lost, doubled or changed."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from faults import verdict
from faults.cluster import Cluster, spinestream
from faults.scenarios import ON_THREE_NODES, SCENARIOS, upgrade
from local_worker import until
from stream_app.events import Query, Report

EVERY = SCENARIOS | ON_THREE_NODES | {"upgrade": upgrade}


def inflict(cluster: Cluster, names: list[str], faults: int) -> None:
    """Upgrade from the release, and then go through the scenarios in a seeded order, again and again."""
    order = ["upgrade"]
    for number in range(faults + 1):
        order = order or cluster.draw.sample(names, len(names))
        name, start, sent, answered = order.pop(), time.monotonic(), cluster.traffic.count, len(cluster.witness.outputs)
        print(f"{number:4} {name}: after {sent:,} events and {answered:,} outputs", end="", flush=True)
        EVERY[name](cluster)
        cluster.settle()
        print(f"; caught up in {time.monotonic() - start:.0f} s")


def judge(cluster: Cluster) -> dict[str, int]:
    traffic, witness = cluster.traffic, cluster.witness
    traffic.rate = 0
    traffic.join()
    cluster.catch_up()
    until(lambda: sum(worker.metric("spinestream_lag_records") for worker in cluster.workers) == 0)
    for graph in list(traffic.sent):
        last = [Query(f"v{k}", f"last {k}", scored=False, graph=graph) for k in range(5) if "brief" not in graph]
        traffic.put(cluster.topics.events, [*last, Report(f"end {graph}", graph=graph)], graph.encode())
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
        **verdict.against_the_replay(witness.outputs, replayed, traffic.bad, witness.released),
        **verdict.against_the_replica(cluster.replica, witness.outputs.values()),
        "repeats that differ": witness.differing,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, help="default: one of each scenario")
    parser.add_argument("--events", type=int, default=0, help="send at least this many")
    parser.add_argument("--rate", type=int, default=150, help="events a second (default: 150)")
    parser.add_argument("--nodes", type=int, choices=(1, 3), default=1, help="of Kafka (default: 1)")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS | ON_THREE_NODES, metavar="SCENARIO")
    args = parser.parse_args()
    args.only = args.only or [*SCENARIOS, *(ON_THREE_NODES if args.nodes == 3 else ())]
    if args.nodes == 1 and ON_THREE_NODES.keys() & args.only:
        parser.error("leaders and coordinators can be lost only with --nodes 3")
    faults, folder = args.faults or len(args.only), Path(tempfile.mkdtemp(prefix="spinestream-chaos-"))
    print(f"Logs are in {folder}, which is kept if the run fails")
    with ExitStack() as stack:
        cluster = Cluster(stack, folder, args.seed, args.rate, args.nodes)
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
    print(", ".join(f"{count:,} {kind}" for kind, count in Counter(key[0] for key in cluster.witness.outputs).items()))
    print(*(f"{count:,} {what}" for what, count in wrong.items()), sep="\n")
    if any(wrong.values()):
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
