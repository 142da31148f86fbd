"""Prints the virtual GPU's tables of docs/reference/performance.md.

The peer is the same PyTorch build on the CPU, without Weir.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = [sys.executable, str(ROOT / "benchmarks/virtual_gpu_work.py")]
ROUNDS = 3

SETUPS = {
    "CPU PyTorch": None,
    "Virtual GPU, `--no-torch-trace`": ["--no-torch-trace"],
    # With --strict, an operator that was not computed cannot pass for a fast one.
    "Virtual GPU, traced": ["--strict"],
}

Figures = dict[str, float]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(options: list[str] | None, work: str) -> Figures:
    """The work's own figures, and those of the whole command, which includes Weir's process."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as out:
        command = [*WORK, work, "cpu" if options is None else "cuda"]
        if options is not None:
            weir = [str(ROOT / "weir"), "run", "--virtual-gpus", "1", "--out", out]
            command = [*weir, *options, "--", *command]
        start, cpu_start = time.perf_counter(), children_cpu_seconds()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        whole = {
            "process": time.perf_counter() - start,
            "process_cpu": children_cpu_seconds() - cpu_start,
        }
    if done.returncode != 0:
        sys.exit(done.stderr)
    figures: Figures = json.loads(done.stdout)
    return figures | whole


def print_table(title: str, work: str, figure: str, unit: str) -> None:
    """Gives the best round of each setup. They take turns, so that drift affects all alike."""
    rounds = [[measure(options, work) for options in SETUPS.values()] for _ in range(ROUNDS)]
    best = [
        [min(run[name] for run in runs) for name in (figure, f"{figure}_cpu")]
        for runs in zip(*rounds, strict=True)
    ]
    print(f"| {title} | Elapsed | Ratio | CPU time | Ratio |\n|---|--:|--:|--:|--:|")
    for label, times in zip(SETUPS, best, strict=True):
        cells = [
            f"{each:.1f} {unit} | {each / peer:.2f}x"
            for each, peer in zip(times, best[0], strict=True)
        ]
        print(f"| {label} | {' | '.join(cells)} |")
    print(flush=True)


if __name__ == "__main__":
    print_table("4 transformer layers of width 256, on 8 x 128 tokens", "transformer", "step", "ms")
    print_table("2 transformer layers of width 32, on 4 x 16 tokens", "small", "step", "ms")
    print_table("A script that adds two tensors", "start", "process", "s")
