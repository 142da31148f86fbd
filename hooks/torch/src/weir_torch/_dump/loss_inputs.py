"""Dumps the labels and weights that a loss function reads, which no module is given."""

from __future__ import annotations

import torch

from weir_torch._dump.lineage_tracker import LineageTracker
from weir_torch._dump.tensor_dumper import TensorDumper
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.steps import StepTracker

_MAX_ELEMENTS = 1 << 20
_MAX_TENSORS_IN_A_STEP = 1024


class LossInputRecorder(Observer):
    """Dumps a small tensor of unknown origin where it joins the autograd graph outside any module.

    Whether it will reach the loss is not known by then, but nearly every such tensor does.
    """

    unchecked = "so the dump lacks some inputs of the loss"

    def __init__(self, dumper: TensorDumper, lineage: LineageTracker, steps: StepTracker) -> None:
        self._dumper = dumper
        self._lineage = lineage
        self._steps = steps
        self._count = 0

    def watches(self, step: int) -> bool:
        return self._dumper.writer.step_selected

    def before(self, call: OperatorCall) -> None:
        steps = self._steps
        if steps.modules.thread.calls or not steps.has_called_module or not torch.is_grad_enabled():
            return
        tensors = call.reads()
        if call.phase == "backward" or not any(each.requires_grad for each in tensors):
            return
        for tensor in tensors:
            if self._count < _MAX_TENSORS_IN_A_STEP and self._is_wanted(tensor):
                self._count += 1
                self._dumper.add(self._name(), tensor, "state", optional=True)

    def end_step(self) -> None:
        self._count = 0

    def _name(self) -> str:
        """State must not take the name of an input of a module that is called `loss`."""
        is_taken = any(path == "loss" for _, path in self._steps.modules.names.known_modules())
        return f"{'direct.' if is_taken else ''}loss.input.{self._count}"

    def _is_wanted(self, tensor: torch.Tensor) -> bool:
        if tensor.requires_grad or not 0 < tensor.numel() <= _MAX_ELEMENTS:
            return False
        lineage = self._lineage.describe(tensor)
        return lineage is not None and (lineage.reads_external() or lineage.is_constant())
