"""Inflict faults on workers under load, and check every output.

Exits 1 if anything was lost, doubled or changed.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from faults import payments, verdict
from faults.cluster import Cluster, spinestream
from faults.faulty_worker import BACKGROUND_CHECKPOINTS, COMPILED_RUNS
from faults.scenarios import ON_THREE_NODES, SCENARIOS, upgrade, upgrade_by_the_changelog
from local_worker import until
from stream_app.events import MAX_K, Query, Report, Sweep
from stream_app.events.migrations import event_from_0_2

_LONG_RUN = 10_000  # events after the upgrade, among which every path must have been taken


def inflict(
    cluster: Cluster, first: Callable[[Cluster], None], names: list[str], faults: int
) -> None:
    """Upgrade by the scenario `first`, then go through the others in seeded orders."""
    scenarios = SCENARIOS | ON_THREE_NODES | {"upgrade": first}
    order = ["upgrade"]
    for number in range(faults + 1):
        if not order:
            order = cluster.draw.sample(names, len(names))
        name = order.pop()
        start = time.monotonic()
        so_far = f"{cluster.traffic.count:,} events and {len(cluster.outputs.latest):,} outputs"
        print(f"{number:4} {name}: after {so_far}", end="", flush=True)
        scenarios[name](cluster)
        cluster.settle()
        print(f"; caught up in {time.monotonic() - start:.0f} s")


def finish(cluster: Cluster) -> None:
    """Stop the traffic, ask every graph for some last answers and its counts, and wait for them."""
    traffic = cluster.traffic
    traffic.rate = 0
    traffic.join()
    cluster.catch_up()
    until(lambda: sum(worker.metric("spinestream_lag_records") for worker in cluster.workers) == 0)
    for graph in list(traffic.sent):
        events = []
        if "brief" not in graph:  # those may have been deleted
            events += [Query(f"v{k}", f"last {k}", scored=False, graph=graph) for k in range(5)]
        # The sweep leaves no alert for an idle worker to find after the outputs have been read.
        events += [Sweep(MAX_K, graph=graph), Report(f"end {graph}", graph=graph)]
        traffic.put(cluster.topics.events, events, graph.encode())
    traffic.flush()
    until(lambda: all(f"end {graph}" in cluster.outputs.answered for graph in traffic.sent))
    cluster.outputs.running = False
    cluster.outputs.join()


def replay(folder: Path, name: str, events: list[bytes], *flags: object) -> list[bytes]:
    """The outputs of a file replay of some events. Both files stay in the folder."""
    events_file = folder / f"events-{name}.jsonl"
    outputs_file = folder / f"replayed-{name}.jsonl"
    events_file.write_bytes(b"\n".join(events))
    spinestream(
        "replay", "--events", events_file, "--out", outputs_file, "--counts-every", 10**9, *flags
    )
    return outputs_file.read_bytes().splitlines()


def as_meant(line: bytes) -> bytes:
    """An event that the last release exported, with the meaning that it had there."""
    return json.dumps(event_from_0_2(json.loads(line))).encode()


def paths_taken(cluster: Cluster, journal: list[bytes]) -> dict[str, int]:
    """How often the run did each thing that its verdict is meant to vouch for."""
    noted = cluster.paths_taken()
    return {
        **verdict.paths_in(journal, cluster.outputs.latest.values()),
        **{path: noted[path] for path in (COMPILED_RUNS, BACKGROUND_CHECKPOINTS)},
    }


def judge(cluster: Cluster, journal: list[bytes]) -> dict[str, int]:
    """Count what went wrong, by kind.

    An upgrade fits the learners again, so later answers are replayed from the state at the upgrade.
    """
    folder = cluster.folder
    traffic = cluster.traffic
    outputs = cluster.outputs.latest
    (folder / "outputs.jsonl").write_bytes(b"\n".join(outputs.values()))
    early_events = cluster.journal_at_upgrade.read_bytes().splitlines()
    traffic.expect_payments(read_by_release=payments.records_in(early_events))
    later_events = list(verdict.events_after(journal, early_events))
    early_outputs = replay(folder, "early", list(map(as_meant, early_events)))
    later_outputs = replay(folder, "later", later_events, "--load-state", cluster.state_at_upgrade)
    return {
        "inputs that Kafka refused": traffic.failures.total(),
        **verdict.against_the_journal(traffic.sent, journal),
        **verdict.against_the_replay(outputs, early_outputs, later_outputs, traffic.bad),
        **verdict.against_the_conflicts(outputs.values(), later_outputs),
        **verdict.against_the_replica(cluster.replica, outputs.values()),
        "repeats that differ without a higher revision": len(cluster.outputs.invalid_repeats),
    }


def report(cluster: Cluster, faults: int, paths: dict[str, int], wrong: dict[str, int]) -> None:
    traffic = cluster.traffic
    outputs = cluster.outputs
    print(
        f"\n{faults} faults, {traffic.count:,} events and {len(traffic.bad):,} bad records; "
        f"{len(outputs.latest):,} outputs and {outputs.repeats:,} repeats, "
        f"{outputs.revised_repeats:,} of them with a higher revision"
    )
    types = Counter(key[0] for key in outputs.latest)
    print(", ".join(f"{count:,} {kind}" for kind, count in types.items()))
    print(", ".join(f"{count:,} {path}" for path, count in paths.items()))
    for what, count in wrong.items():
        print(f"{count:,} {what}")
    for earlier, repeat in outputs.invalid_repeats[:3]:
        print(f"\n{earlier.decode()}\nwas repeated as\n{repeat.decode()}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, help="default: one of each scenario")
    parser.add_argument("--events", type=int, default=0, help="send at least this many")
    parser.add_argument("--rate", type=int, default=150, help="events a second (default: 150)")
    parser.add_argument(
        "--nodes", type=int, choices=(1, 3), default=1, help="of Kafka (default: 1)"
    )
    parser.add_argument("--only", nargs="+", choices=SCENARIOS | ON_THREE_NODES, metavar="SCENARIO")
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="let the last release map payments too, and leave it by the changelog's steps, with "
        "one worker stopped and one killed (default: kill both, which is quicker)",
    )
    args = parser.parse_args()
    if not args.only:
        args.only = list(SCENARIOS if args.nodes == 1 else SCENARIOS | ON_THREE_NODES)
    if args.nodes == 1 and ON_THREE_NODES.keys() & args.only:
        parser.error("leaders and coordinators can be lost only with --nodes 3")
    return args


def main() -> int:
    args = parse_arguments()
    faults = args.faults or len(args.only)
    folder = Path(tempfile.mkdtemp(prefix="spinestream-chaos-"))
    print(f"Logs are in {folder}, which is kept if the run fails")
    with ExitStack() as stack:
        cluster = Cluster(stack, folder, args.seed, args.rate, args.nodes)
        if args.upgrade:
            cluster.map_payments_in_old_workers()
        cluster.outputs.start()
        cluster.traffic.start()
        cluster.settle()
        inflict(cluster, upgrade_by_the_changelog if args.upgrade else upgrade, args.only, faults)
        until(lambda: cluster.traffic.count >= args.events, 60 + 10 * args.events / args.rate)
        finish(cluster)
        cluster.export_journal()
        journal = [line for part in cluster.journals for line in part.read_bytes().splitlines()]
        wrong = judge(cluster, journal)
    paths = paths_taken(cluster, journal)
    if cluster.traffic.count - cluster.traffic.count_at_upgrade >= _LONG_RUN:
        wrong["paths never taken"] = list(paths.values()).count(0)
    report(cluster, faults, paths, wrong)
    if any(wrong.values()):
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
