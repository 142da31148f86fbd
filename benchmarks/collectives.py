"""Prints the tables on matching collectives of docs/reference/performance.md.

The peer is PyTorch's `fr_trace`. A run counts only if it names the rank with the planted fault.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from simulated_job import Job, write_dumps, write_traces

ROOT = Path(__file__).resolve().parents[1]
FR_TRACE = "from torch.distributed.flight_recorder.fr_trace import main; main()"
PEER_CPU_SECONDS = 100
PEER_GIB = 8
SMALLEST_RANKS = 32


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def cells(self) -> str:
        return f"{self.seconds:.1f} | {self.cpu_seconds:.1f} | {self.peak_mib:,.0f} MiB"


def limit_peer() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (PEER_CPU_SECONDS, PEER_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (PEER_GIB << 30, PEER_GIB << 30))


def measure(command: list[str], is_peer: bool) -> tuple[subprocess.CompletedProcess[str], Cost]:
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-o", figures.name, "-f", "%e %U %S %M", *command],
            capture_output=True,
            text=True,
            preexec_fn=limit_peer if is_peer else None,
        )
        seconds, user, system, peak_kib = map(float, figures.read().split())
    return done, Cost(seconds, user + system, peak_kib / 1024)


def run_weir(job: Job, folder: Path) -> Cost:
    done, cost = measure([str(ROOT / "weir"), "check", "--format", "json", str(folder)], False)
    traces = json.loads(done.stdout)["traces"] if done.returncode == 1 else []
    found = [(each["kind"], trace["rank"]) for trace in traces for each in trace["findings"]]
    if found != [("collective-mismatch", job.culprit)]:
        sys.exit(f"Weir missed the fault of rank {job.culprit}: {done.stdout[:2000]}{done.stderr}")
    return cost


def run_peer(job: Job, folder: Path) -> Cost | None:
    """Returns None if it ran into a limit."""
    done, cost = measure([sys.executable, "-c", FR_TRACE, str(folder)], True)
    if done.returncode > 128 or "MemoryError" in done.stderr:
        return None
    blamed = set(map(int, re.findall(r"Culprit rank (\d+)", done.stderr)))
    # If it happens to read the culprit's dump first, it blames the rest of the group.
    if blamed not in ({job.culprit}, set(job.groups(job.culprit)["dp"][1]) - {job.culprit}):
        sys.exit(f"fr_trace missed the fault of rank {job.culprit}: {done.stderr[-2000:]}")
    return cost


def print_scaling(ranks: int, calls: int) -> None:
    print("| Ranks | Calls each | Seconds | CPU seconds | Peak resident | Microseconds a call |")
    print("|--:|--:|--:|--:|--:|--:|")
    fewer = max(SMALLEST_RANKS, ranks // 16), max(SMALLEST_RANKS, ranks // 4)
    for job in [*(Job(each, calls) for each in fewer), Job(ranks, calls // 4), Job(ranks, calls)]:
        with tempfile.TemporaryDirectory() as folder:
            write_traces(job, Path(folder))
            cost = run_weir(job, Path(folder))
        each = 1e6 * cost.seconds / (job.ranks * job.calls)
        print(f"| {job.ranks:,} | {job.calls:,} | {cost.cells()} | {each:.1f} |", flush=True)


def print_comparison(most_ranks: int, calls: int) -> None:
    """Doubles the ranks until the peer runs into a limit."""
    print("\n| Ranks | Checker | Seconds | CPU seconds | Peak resident | Ratio of CPU time |")
    print("|--:|---|--:|--:|--:|--:|")
    ranks = SMALLEST_RANKS
    while ranks <= most_ranks:
        job = Job(ranks, calls)
        with tempfile.TemporaryDirectory() as folder:
            write_dumps(job, Path(folder))
            peer, weir = run_peer(job, Path(folder)), run_weir(job, Path(folder))
        if peer is None:
            print(f"| {ranks:,} | `fr_trace` | | past {PEER_CPU_SECONDS} s or {PEER_GIB} GiB | | |")
            print(f"| {ranks:,} | `weir check` | {weir.cells()} | |")
            return
        ratio = peer.cpu_seconds / weir.cpu_seconds
        print(f"| {ranks:,} | `fr_trace` | {peer.cells()} | 1.0x |")
        print(f"| {ranks:,} | `weir check` | {weir.cells()} | {ratio:.1f}x |", flush=True)
        ranks *= 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024, help="a multiple of 8, from 32")
    parser.add_argument("--calls", type=int, default=5000, help="a multiple of 20, from 40")
    options = parser.parse_args()
    print_scaling(options.ranks, options.calls)
    print_comparison(options.ranks, options.calls)
