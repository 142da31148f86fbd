"""Prints the PyTorch hook's tables of docs/reference/performance.md.

They give the cost of tracing beside that of PyTorch's own sanitizer (CSAN), and the cost of a dump.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = [sys.executable, str(ROOT / "benchmarks/torch_work.py")]
ROUNDS = 4

Figures = dict[str, float]


def measure(weir: list[str] | None, *arguments: str) -> Figures:
    environment = os.environ | {
        "PYTHONPATH": str(ROOT / "hooks/torch/tests"),
        "OMP_NUM_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as out:
        outer = [] if weir is None else [str(ROOT / "weir"), "run", "--out", out, *weir, "--"]
        done = subprocess.run(
            [*outer, *WORK, *arguments], env=environment, capture_output=True, text=True
        )
    if done.returncode != 0 or "Weir's hook failed" in done.stderr:
        sys.exit(done.stderr)
    figures: Figures = json.loads(done.stdout)
    return figures


def in_turn(*setups: tuple[list[str] | None, list[str]], rounds: int = ROUNDS) -> list[Figures]:
    """The best round of each configuration. They take turns, so that drift affects all alike."""
    figures = [[measure(weir, *arguments) for weir, arguments in setups] for _ in range(rounds)]
    return [
        {name: min(each[name] for each in runs) for name in runs[0]}
        for runs in zip(*figures, strict=True)
    ]


def operators() -> None:
    plain, csan, weir = in_turn(
        (None, ["operators", "device"]),
        (None, ["operators", "device", "csan"]),
        ([], ["operators", "device"]),
    )
    print("| | Untraced | CSAN | `weir run` | Weir / CSAN |\n|---|--:|--:|--:|--:|")
    labels = {
        "in_place": "`x.add_(w)`",
        "allocating": "`x * w`",
        "reducing": "`x @ w`",
        "listing": "`torch.cat([x, w])`",
        "splitting": "`w.max(0)`",
        "normalising": "`native_batch_norm`",
    }
    for name, label in labels.items():
        times = " | ".join(f"{each[name]:.1f} µs" for each in (plain, csan, weir))
        print(f"| {label} | {times} | {weir[name] / csan[name]:.2f} |")
    growths = " | ".join(f"{each['growth']:.1f} MiB" for each in (plain, csan, weir))
    print(f"| Growth over 200,000 operators | {growths} | |\n")


def steps() -> None:
    dump = ["--dump", "1-100", "--dump-statistics"]
    print("| Model | A step | With statistics | And `--no-torch-trace` | Traced on mock CUDA |")
    print("|---|--:|--:|--:|--:|")
    for model in ("transformer", "convolutions", "tiny"):
        plain, dumped, untraced, device, traced = (
            each["step"]
            for each in in_turn(
                (None, [model]),
                (dump, [model]),
                ([*dump, "--no-torch-trace"], [model]),
                (None, [model, "device"]),
                ([], [model, "device"]),
            )
        )
        ratios = (dumped / plain, untraced / plain, traced / device)
        cells = " | ".join(f"{ratio:.2f}x" for ratio in ratios)
        print(f"| {model} | {plain:.1f} ms | {cells} |", flush=True)


if __name__ == "__main__":
    operators()
    steps()
