"""Converts tensors to the type in which CUDA's kernels do arithmetic."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor


def widened(value: Any) -> Any:
    """A float32 copy of a tensor of a narrower floating-point type. Anything else is unchanged."""
    if isinstance(value, Tensor) and value.is_floating_point() and value.itemsize < 4:
        return value.float()
    return value


@contextlib.contextmanager
def widened_for_update(tensors: Sequence[Tensor | None]) -> Iterator[list[Any]]:
    """Gives the tensors widened, and afterwards stores each copy back in its original."""
    copies = [widened(tensor) for tensor in tensors]
    yield copies
    for tensor, copy in zip(tensors, copies, strict=True):
        if tensor is not None and copy is not tensor:
            tensor.copy_(copy)
