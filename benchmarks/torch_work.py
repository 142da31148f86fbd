"""One measurement for torch_hook.py, printed as JSON: torch_work.py WORK [device] [csan]

WORK is `operators`, for a tiny operator and the memory after many, `growth`, for the memory after
many training steps, or a model, for one training step.
`device` puts the tensors on the tests' mock CUDA device.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

STEPS = 6
GROWTH_STEPS = 200


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def resident_mib() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def operators() -> dict[str, float]:
    weights = [torch.ones(8) for _ in range(500)]
    x, mean, variance, rows = torch.ones(8), torch.ones(8), torch.ones(8), torch.ones(2, 8)

    def in_place() -> None:
        for weight in weights:
            x.add_(weight)

    def allocating() -> None:
        for weight in weights:
            x * weight

    def reducing() -> None:
        for weight in weights:
            x @ weight

    def listing() -> None:
        for weight in weights:
            torch.cat([x, weight])

    def splitting() -> None:
        for weight in weights:
            weight.max(0)

    def normalising() -> None:
        for weight in weights:
            torch.native_batch_norm(rows, weight, None, mean, variance, True, 0.1, 1e-5)

    def microseconds(work: Callable[[], None], rounds: int = 100) -> float:
        return best_seconds(work, rounds) / len(weights) * 1e6

    found = {
        "allocating": microseconds(allocating),
        "reducing": microseconds(reducing),
        "listing": microseconds(listing),
        "splitting": microseconds(splitting),
        "normalising": microseconds(normalising),
    }
    before = resident_mib()
    found["in_place"] = microseconds(in_place, 400)
    return found | {"growth": resident_mib() - before}


def model_and_batch(kind: str) -> tuple[Any, Any]:
    if kind == "transformer":
        layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
        return nn.TransformerEncoder(layer, 4), torch.randn(8, 128, 256)
    if kind == "narrow transformer":
        layer = nn.TransformerEncoderLayer(32, 4, 128, batch_first=True)
        return nn.TransformerEncoder(layer, 1), torch.randn(4, 32, 32)
    if kind == "convolutions":
        blocks = [
            nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU())
            for _ in range(6)
        ]
        return nn.Sequential(*blocks), torch.randn(16, 64, 32, 32)
    layers = [nn.Sequential(nn.Linear(64, 64), nn.ReLU()) for _ in range(4)]
    return nn.Sequential(*layers), torch.randn(32, 64)


def training_step(kind: str) -> Callable[[], None]:
    model, batch = model_and_batch(kind)
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def growth() -> dict[str, float]:
    """The memory that many steps add, after the first few have filled every cache."""
    step = training_step("narrow transformer")
    best_seconds(step, 20)
    before = resident_mib()
    best_seconds(step, GROWTH_STEPS)
    return {"steps": GROWTH_STEPS, "growth": resident_mib() - before}


def main(work: str, *options: str) -> None:
    if "device" in options:
        importlib.import_module("mock_devices.cuda")
    if "csan" in options:
        importlib.import_module("torch.cuda._sanitizer").enable_cuda_sanitizer()
    if work in ("operators", "growth"):
        figures = operators() if work == "operators" else growth()
    else:
        figures = {"step": best_seconds(training_step(work), STEPS) * 1e3}
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
