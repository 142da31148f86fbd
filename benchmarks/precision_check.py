"""Prints what `--check-precision` costs, for docs/reference/performance.md.

It measures the CPU time of training steps, on one thread. The check samples fewer calls as a run
goes on, so the first step and the later ones are given apart.
"""

import importlib
import resource
import sys
import tempfile
import time
from pathlib import Path

import torch

from torch_work import model_and_batch

STEPS = 30


def step_seconds(kind: str, steps: int) -> list[float]:
    model, batch = model_and_batch(kind)
    optimizer = torch.optim.AdamW(model.parameters())
    seconds = []
    for _ in range(steps):
        start = time.process_time()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        seconds.append(time.process_time() - start)
    return seconds


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "hooks/torch/src"))
    weir_torch = importlib.import_module("weir_torch")
    torch.set_num_threads(1)
    print(f"| Model | A step | Step 1 | Steps 2 to {STEPS} | Between samples | Peak memory added |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in "tiny", "transformer":
        plain, before = min(step_seconds(kind, 6)), peak_mib()
        with tempfile.TemporaryDirectory() as out, weir_torch.watch(out, check_precision=True):
            first, *later = step_seconds(kind, STEPS)
        costs = first, sum(later) / len(later), min(later)
        ratios = " | ".join(f"{each / plain:.1f}x" for each in costs)
        print(f"| {kind} | {plain * 1e3:.1f} ms | {ratios} | {peak_mib() - before:.0f} MiB |")


if __name__ == "__main__":
    main()
