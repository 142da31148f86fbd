"""Prints the table of docs/reference/performance.md for what describing a collective costs.

Two gloo ranks all-reduce one element, which is the call with the least work to hide a cost behind.
The peer is PyTorch's own check of collectives, TORCH_DISTRIBUTED_DEBUG=DETAIL.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WEIR = Path(__file__).resolve().parents[1] / "weir"
CALLS = 500
ROUNDS = 5


def measure(rank: int, folder: str) -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    tensor, rounds = torch.zeros(1), []
    for _ in range(ROUNDS):
        start = time.perf_counter(), time.thread_time()
        for _ in range(CALLS):
            dist.all_reduce(tensor)
        rounds.append((time.perf_counter() - start[0], time.thread_time() - start[1]))
    if rank == 0:
        print(*(min(each) / CALLS * 1e6 for each in zip(*rounds, strict=True)))
    dist.destroy_process_group()


def microseconds(options: list[str] | None, **variables: str) -> list[float]:
    """The time of a call, and the processor time of the thread that makes it."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, folder]
        if options is not None:
            command = [str(WEIR), "run", "--out", f"{folder}/out", *options, "--", *command]
        environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return [float(each) for each in done.stdout.split()]


def main() -> None:
    rows = {
        "Without Weir": microseconds(None),
        "`TORCH_DISTRIBUTED_DEBUG=DETAIL`": microseconds(None, TORCH_DISTRIBUTED_DEBUG="DETAIL"),
        "`weir run --no-torch-trace`": microseconds(["--no-torch-trace"]),
        "`weir run`": microseconds([]),
    }
    print("| An all-reduce of one element | Time | Ratio | The caller's processor time |")
    print("|---|--:|--:|--:|")
    for name, (elapsed, own) in rows.items():
        ratio = elapsed / rows["Without Weir"][0]
        print(f"| {name} | {elapsed:.0f} µs | {ratio:.2f}x | {own:.0f} µs |")
    print()


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        for each in range(2):
            multiprocessing.Process(target=measure, args=(each, sys.argv[1])).start()
