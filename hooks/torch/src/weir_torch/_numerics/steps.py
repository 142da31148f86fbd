"""Counts a program's steps, and knows which part of a step is running."""

from __future__ import annotations

from torch.nn import Module
from torch.optim import Optimizer

from weir_torch import _naming
from weir_torch._numerics.forward_origins import ForwardOrigins
from weir_torch._numerics.module_calls import ModuleCalls


class StepTracker:
    """Decides when a step ends. Its methods say so, and their caller then calls `next_step`."""

    def __init__(self) -> None:
        self.step = 1
        self.modules = ModuleCalls()
        self.origins = ForwardOrigins()
        self.has_optimizer = False
        self.has_parameters = False
        self.manual_steps = False
        self.has_called_module = False
        """Whether this step has called a module yet."""
        self.updating = False
        """Whether backward has ended, or an optimizer has begun, since the last module call."""
        self.optimizer: Optimizer | None = None
        """The optimizer that is stepping."""
        self.backward_creates_graph = False
        self._optimizer_just_ended_step = False
        self._called_modules: set[int] = set()

    def ends_at_top_level_call(self, module: Module) -> bool:
        """With no optimizer, calling a model again starts a step. A loss module is not a model."""
        self._optimizer_just_ended_step = False
        if self.manual_steps or self.has_optimizer:
            return False
        has_parameters = _naming.has_parameters(module)
        self.has_parameters |= has_parameters
        if self.has_parameters and not has_parameters:
            return False
        repeated = id(module) in self._called_modules
        if repeated:
            self._called_modules.clear()
        self._called_modules.add(id(module))
        return repeated

    def on_backward(self) -> None:
        self._optimizer_just_ended_step = False

    def ends_after_optimizer_step(self) -> bool:
        self.has_optimizer = True
        self._optimizer_just_ended_step = not self.manual_steps
        return not self.manual_steps

    def ends_manually(self) -> bool:
        # The first `end_step` usually comes right after the optimizer has ended that same step.
        ends = self.manual_steps or not self._optimizer_just_ended_step
        self.manual_steps = True
        return ends

    def next_step(self) -> None:
        self.step += 1
        self.has_called_module = self.updating = False
        self.optimizer = None
        self.origins.end_step()
