"""Dumps the results of a step's operators, for --dump-operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from weir_torch import _naming
from weir_torch._dump import operator_descriptions
from weir_torch._dump.lineage import Lineage
from weir_torch._dump.lineage_tracker import LineageTracker
from weir_torch._dump.parameter_owners import SEVERAL, ParameterOwners
from weir_torch._dump.recorder import StepRecorder
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import COMPILED_REGION
from weir_torch._numerics.steps import StepTracker


class OperatorRecorder(Observer):
    """Dumps each result under its module, or in the update under its parameter.

    It must come after the lineage tracker, which tells it what each operator read and wrote.
    """

    def __init__(self, recorder: StepRecorder, lineage: LineageTracker, steps: StepTracker) -> None:
        self._recorder = recorder
        self._dumper = recorder.dumper
        self._lineage = lineage
        self._steps = steps
        self._owners: ParameterOwners | None = None

    def watches(self, step: int) -> bool:
        return self._recorder.watches(step)

    def after(self, call: OperatorCall, result: object) -> None:
        if not self._is_wanted(call):
            return
        phase, module = call.phase, call.module
        label, exact_name = operator_descriptions.names_of(call)
        prefix = _naming.join(module or "", "" if phase == "forward" else phase)
        for item, flow in enumerate(self._lineage.flows_of(call)):
            if phase == "update":
                owner = self._parameter_owners().follow(flow.reads, flow.writes)
                if owner is None and self._prepares_data(call):
                    continue  # it reads no parameter or gradient, so it prepares the next batch
                module, prefix = (owner or SEVERAL).module, (owner or SEVERAL).prefix
            details: dict[str, Any] = {}
            for suffix, tensor in operator_descriptions.named_results(call, result, flow.writes):
                name = _naming.join(prefix, label + suffix)
                if self._dumper.is_selected(name) and self._holds_values(call, tensor):
                    if not details:
                        producer = _producer(call, exact_name, flow.inputs, item)
                        details = {"site": call.site, "phase": phase, "producer": producer}
                    self._dumper.add(name, tensor, "operator", module, **details)

    def after_backward(self) -> None:
        self._owners = None

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        self._owners = None

    def end_step(self) -> None:
        self._owners = None

    def fail(self, failure: Exception) -> None:
        self._recorder.fail(failure)

    def _is_wanted(self, call: OperatorCall) -> bool:
        kind, steps = call.kind, self._steps
        if not self._dumper.writer.step_selected or kind.uninitialized:
            return False
        # Whether `reshape` and `contiguous` make a view or a clone depends only on strides.
        if kind.short_name == "clone":
            return False
        # FSDP's operators fill this rank's part of a buffer, and leave the rest to a collective.
        if kind.collective or kind is COMPILED_REGION or kind.name.startswith("fsdp."):
            return False
        phase = call.phase
        if phase == "backward":
            return not call.recomputed
        if phase == "update":
            # PyTorch's optimizers have no line of the user's, and their results are dumped anyway.
            optimizer = steps.optimizer
            return optimizer is None or not optimizer.step.__module__.startswith("torch.optim.")
        if self._prepares_data(call):
            return torch.is_grad_enabled() and any(each.requires_grad for each in call.reads())
        return True

    def _prepares_data(self, call: OperatorCall) -> bool:
        """A program with no model has no passes, and all its operators are of interest."""
        return (self._steps.has_parameters or self._steps.has_optimizer) and call.between_passes

    def _holds_values(self, call: OperatorCall, tensor: Tensor) -> bool:
        if not tensor.numel() or operator_descriptions.is_unfinished_copy(call, tensor):
            return False
        return not self._lineage.may_have_gaps(call, tensor)

    def _parameter_owners(self) -> ParameterOwners:
        if self._owners is None:
            parameters = list(self._recorder.parameters_and_buffers.values())
            self._owners = ParameterOwners(parameters, self._steps.optimizer)
        return self._owners


def _producer(
    call: OperatorCall, name: str, inputs: Sequence[Lineage], item: int
) -> dict[str, object]:
    dumped = [source.to_json() for each in inputs if (source := each.as_source()) is not None]
    producer: dict[str, object] = {"name": name, "site": call.site, "inputs": dumped}
    producer["other_inputs"] = len(inputs) - len(dumped)
    arguments = operator_descriptions.describe_arguments(call, item)
    return producer | {"arguments": arguments} if arguments else producer
