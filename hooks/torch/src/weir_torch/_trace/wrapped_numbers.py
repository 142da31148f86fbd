"""Turns wrapped numbers back into tensors, for the operators that accept no plain number.

A wrapped number is the tensor that PyTorch makes of the 2 in `x * 2`. A dispatch mode receives it
as a plain number. Only arithmetic accepts that, but TorchScript also compares and prints the
wrapped numbers of a traced graph.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def restored(operator: Any, args: Sequence[Any]) -> list[Any] | None:
    """The arguments with tensors in place of the numbers that the operator refuses, if any."""
    if not isinstance(operator, torch._ops.OpOverload):
        return None
    if torch._C._should_allow_numbers_as_tensors(operator._opname):
        return None
    converted = [
        torch.tensor(value, dtype=_DTYPES[type(value)], device="cpu")
        if type(value) in _DTYPES and isinstance(declared.type, torch.TensorType)
        else value
        for value, declared in zip(args, operator._schema.arguments, strict=False)
    ]
    return None if all(new is old for new, old in zip(converted, args, strict=True)) else converted
