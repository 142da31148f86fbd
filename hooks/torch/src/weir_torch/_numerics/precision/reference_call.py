"""One call as the reference makes it: on the host, with its floating types widened."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch import _program_errors
from weir_torch._numerics.precision import references, windows
from weir_torch._numerics.precision.arguments import (
    Arguments,
    NotRecomputableError,
    Results,
    is_inexact,
    map_tensors,
    map_values,
    results_of,
    tensors_in,
)
from weir_torch._numerics.precision.conversions import converted, wide_type, widened
from weir_torch._numerics.precision.error_model import ErrorModel
from weir_torch._numerics.precision.families import NO_REFERENCE

# The fused optimizers' kernels take these only as float32.
_KEPT_NARROW = frozenset({"grad_scale", "found_inf", "state_steps"})
_NOT_OPERANDS = frozenset({"mask", "condition", "out"})


class ReferenceCall:
    """Finds a reference that accepts the call, and computes it at construction."""

    def __init__(
        self, operator: Any, model: ErrorModel, inputs: Arguments, results: Results, device: str
    ) -> None:
        declared = operator._schema.arguments
        self._mutable = [each.name for each in declared if _may_be_written(each)]
        self._model = model
        tensors = [*results.values(), *(each for _, each in tensors_in(inputs))]
        self._has_fractions = any(map(is_inexact, tensors))
        self.inputs = map_values(self._widen, inputs)
        if "dtype" in inputs and inputs["dtype"] is None and "0" in results:
            self.inputs["dtype"] = self._widen("dtype", results["0"].dtype)
        if "device" in inputs:
            self.inputs["device"] = torch.device("cpu")
        outs = [
            each.name for each in declared if each.is_out and isinstance(inputs[each.name], Tensor)
        ]
        for position, name in enumerate(outs):  # the operator may have resized them
            if str(position) in results:
                self.inputs[name] = self.inputs[name].new_empty(results[str(position)].shape)

        candidates = references.candidates(operator, device)
        changes_types = not model.keeps_types and any(
            each.dtype is not wide_type(each.dtype) for each in tensors
        )
        is_own_reference = device == "cpu" and not changes_types
        fallback = [] if is_own_reference or not candidates.cpu_kernel else [candidates.cpu_kernel]
        for self._reference in *candidates.independent, *fallback:
            try:
                self.expected = self.compute(self.inputs)
                return
            except Exception as failure:
                if _program_errors.belongs_to_program(failure):
                    raise
        raise NotRecomputableError(
            "the CPU's float64 and integer kernels are their own reference"
            if is_own_reference and candidates.cpu_kernel
            else NO_REFERENCE
        )

    def compute(self, inputs: Arguments) -> Results:
        """Leaves `inputs` as they are."""
        updated = map_tensors(
            lambda _, each: each.clone(), {name: inputs[name] for name in self._mutable}
        )
        results = results_of(self._reference(inputs | updated), updated)
        if self._model.keeps_types:
            return {key: widened(each) for key, each in results.items()}
        return {key: each for key, each in results.items() if each.dtype is wide_type(each.dtype)}

    def _widen(self, name: str, value: object) -> object:
        if name == "pin_memory":
            return False
        if self._model.keeps_types or name in _KEPT_NARROW:
            return value
        if isinstance(value, torch.dtype):
            return wide_type(value)
        if not isinstance(value, Tensor):
            return value
        if value.dim() and not any(value.stride()) and value.numel():
            return self._widen_tensor(name, value[(0,) * value.dim()]).expand(value.shape)
        return self._widen_tensor(name, value)

    def _widen_tensor(self, name: str, tensor: Tensor) -> Tensor:
        """An integer operand would make the reference compute in float32, as `sqrt` does."""
        is_operand = self._model.axes is windows.broadcast_axes and name not in _NOT_OPERANDS
        is_promoted = is_operand and self._has_fractions and name not in self._mutable
        if is_promoted and not is_inexact(tensor) and tensor.dtype is not torch.bool:
            return converted(tensor, torch.float64)
        return widened(tensor)


def _may_be_written(declared: Any) -> bool:
    """Batch norm's schemas do not say that it updates its running statistics."""
    is_declared = declared.alias_info is not None and declared.alias_info.is_write
    return bool(is_declared or declared.name in ("running_mean", "running_var"))
