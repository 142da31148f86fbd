"""Prints the table of real traces in docs/reference/performance.md: real_traces.py FOLDER [EVENTS]

It needs a CUDA build of PyTorch, and transformers. It leaves the recordings and the long traces in
FOLDER, and uses the recordings that it finds there.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from repeated_trace import repeat

HERE = Path(__file__).resolve().parent
WEIR = HERE.parent / "weir"
RUNS = 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    resident_mib: int = 0


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return done


def long_traces(work: str, ranks: int, folder: Path, events: int) -> list[Path]:
    recording = folder / f"recorded-{work}"
    if not (recording / "findings.json").exists():
        options = ["--strict", "--virtual-gpus", str(ranks), "-n", str(ranks)]
        program = [sys.executable, str(HERE / "real_work.py"), work]
        run(WEIR, "run", *options, "--out", recording, "--", *program)
    traces = [folder / work / f"rank{rank}" / "trace.jsonl" for rank in range(ranks)]
    for trace in traces:
        (recorded,) = (recording / trace.parent.name).glob("*.jsonl")
        repeat(recorded, trace, events)
    return traces


def peer(trace: Path) -> Cost:
    figures = json.loads(run(sys.executable, HERE / "csan_file_peer.py", trace).stdout)
    return Cost(figures["seconds"], figures["cpu"])


def check_once(traces: list[Path]) -> Cost:
    start = time.perf_counter()
    done = run("/usr/bin/time", "--format=%U %S %M", WEIR, "check", "--strict", *traces)
    user, system, resident_kib = done.stderr.split()[-3:]
    return Cost(time.perf_counter() - start, float(user) + float(system), int(resident_kib) // 1024)


def print_row(label: str, traces: list[Path], peers: list[Cost]) -> None:
    runs = [check_once(traces) for _ in range(RUNS)]
    seconds = statistics.median(each.seconds for each in runs)
    cpu_seconds = statistics.median(each.cpu_seconds for each in runs)
    peer_seconds = sum(each.seconds for each in peers)
    cells = [
        label,
        f"{sum(trace.stat().st_size for trace in traces) / 1e6:,.0f} MB",
        f"{peer_seconds:.1f} s",
        f"{seconds:.2f} s",
        f"{peer_seconds / seconds:.1f}x",
        f"{sum(each.cpu_seconds for each in peers) / cpu_seconds:.1f}x",
        f"{max(each.resident_mib for each in runs)} MiB",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main(folder: Path, events: int) -> None:
    training = long_traces("training", 2, folder, events)
    generate = long_traces("generate", 1, folder, events)
    print("| Trace | Size | `EventHandler` | `weir check` | Ratio | In CPU time | Peak resident |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    peers = [peer(trace) for trace in training]
    print_row("FSDP training, one rank", training[:1], peers[:1])
    print_row("FSDP training, both ranks", training, peers)
    print_row("`generate`", generate, [peer(generate[0])])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000)
