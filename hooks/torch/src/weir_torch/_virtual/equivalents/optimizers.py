"""Fused optimizers. The CPU has them too, but its SGD leaves most 16-bit elements unchanged."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened_for_update


def _register(name: str, overload: str) -> None:
    operator = getattr(getattr(torch.ops.aten, name), overload, None)
    if operator is None:  # --check-precision imports this on older versions of PyTorch too
        return

    @cpu_equivalent(f"{name}.{overload}".removesuffix(".default"))
    def step(*tensor_lists: list[Tensor], **options: Any) -> None:
        # One parameter at a time, so that the float32 copies stay small.
        for index in range(len(tensor_lists[0])):
            with contextlib.ExitStack() as updates:
                arguments = [
                    updates.enter_context(widened_for_update(tensors[index : index + 1]))
                    for tensors in tensor_lists
                ]
                operator(*arguments, **options)


for _name in "_fused_adam_", "_fused_adamw_", "_fused_sgd_", "_fused_adagrad_":
    for _overload in "default", "tensor_lr":
        _register(_name, _overload)
