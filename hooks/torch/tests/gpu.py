"""The device that the cases run on: a real GPU under scripts/gpu-check, and otherwise the mock."""

import contextlib
import os

import torch

REAL = os.environ.get("WEIR_TEST_GPU") == "1"
DEVICE = "cuda" if REAL else "cpu"

if REAL:
    if not torch.cuda.is_available():
        raise SystemExit("this PyTorch has no CUDA device")

    def on_host(pinned=False):
        return contextlib.nullcontext()
else:
    from mock_devices.cuda import on_host


def ones(*shape):
    return torch.ones(*shape, device=DEVICE)


def host(*shape, pinned=False):
    with on_host(pinned):
        return torch.ones(*shape, pin_memory=pinned and REAL)
