"""Gathers and scatters with int32 indices.

The CPU's fast path for an expanded index reads it as int64, whatever its type. CUDA's
`index_select`, and so `embedding`, passes `gather` just such an index.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent


def _register(name: str) -> None:
    operator = getattr(torch.ops.aten, name.partition(".")[0])

    @cpu_equivalent(name)
    def compute(input: Tensor, dim: int, index: Tensor, *others: Any, **options: Any) -> Tensor:
        return operator(input, dim, index.long(), *others, **options)


for _name in "gather", "scatter_add", "scatter_add_", "scatter_reduce.two", "scatter_reduce_.two":
    _register(_name)
