"""Prints the cost of tracing an operator of CUDA PyTorch, beside CSAN's: cuda_operators.py [TURNS]

It needs a CUDA build of PyTorch, and runs it on a virtual GPU that discards every kernel.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = [sys.executable, str(ROOT / "benchmarks/cuda_operator_work.py")]
WATCHERS = {"none": "Untraced", "mode": "Empty mode", "csan": "CSAN", "weir": "`weir run`"}
DEFAULT_TURNS = 25

Figures = dict[str, float]


@contextlib.contextmanager
def started(watcher: str) -> Iterator[subprocess.Popen[str]]:
    """Ends the benchmark if the process or the hook failed, which could pass for speed."""
    unhooked = [] if watcher == "weir" else ["env", "-u", "WEIR_TRACE_SOCKET"]
    work = [*unhooked, *WORK, watcher]
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [ROOT / "weir", "run", "--virtual-gpus", "1", "--out", out, "--", *work],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        try:
            with process:
                yield process
        finally:
            errors.seek(0)
            report = errors.read()
            if process.returncode != 0 or (watcher == "weir" and "warning:" in report):
                sys.exit(report)


def take_turn(process: subprocess.Popen[str]) -> Figures:
    assert process.stdin is not None
    assert process.stdout is not None
    print(file=process.stdin, flush=True)
    figures: Figures = json.loads(process.stdout.readline())
    return figures


def main(turns: int) -> None:
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(started(watcher)) for watcher in WATCHERS]
        # Short turns let a drift in the machine's speed affect all alike.
        rounds = [[take_turn(process) for process in processes] for _ in range(turns)]
    print(f"| Host's CPU time, in µs | {' | '.join(WATCHERS.values())} | Weir / CSAN |")
    print("|---|--:|--:|--:|--:|--:|")
    for label in rounds[0][0]:
        best = [min(turn[label] for turn in own) for own in zip(*rounds, strict=True)]
        *_, csan, weir = best
        print(f"| {label} | {' | '.join(f'{each:,.1f}' for each in best)} | {weir / csan:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_TURNS)
