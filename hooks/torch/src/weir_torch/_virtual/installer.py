"""Connects PyTorch to the virtual GPU."""

from __future__ import annotations

import importlib

import torch

from weir_torch import _signals
from weir_torch._virtual import tasks


def install() -> None:
    """Runs when PyTorch has been imported."""
    _signals.install()
    tasks.connect()
    torch.cuda._lazy_call(_override_kernels)


def _override_kernels() -> None:
    """Runs when CUDA is first used, so that a process that never uses it does not pay."""
    importlib.import_module("weir_torch._virtual.equivalents")
