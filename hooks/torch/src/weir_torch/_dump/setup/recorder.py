"""Collects the set-up of each dumped step, which the writer stores when the step ends."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence

import torch
from torch.optim import Optimizer

from weir_torch import _process
from weir_torch._dump.json_numbers import json_number
from weir_torch._dump.recorder import StepRecorder, StepTensor
from weir_torch._dump.setup import environment, loss_scale, random_state
from weir_torch._dump.setup.modules import ModuleDescriptions
from weir_torch._dump.setup.optimizers import OptimizerSteps, host_number
from weir_torch._dump.unobserved import unobserved
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.steps import StepTracker


class _StepSetup:
    """What one step has shown so far."""

    def __init__(self, recorder: StepRecorder, device: torch.device) -> None:
        self.modules = ModuleDescriptions()
        self.optimizers = OptimizerSteps(recorder)
        self.autocast_types: set[str] = set()
        self.loss_scales: list[float | str] = []
        self.untrained: dict[str, list[str]] = {}
        self.random: dict[str, object] = {}
        self.use_device(device)

    def use_device(self, device: torch.device) -> None:
        self.device = device
        self.versions = environment.versions(device)
        self.settings = environment.settings(device)
        self.random = random_state.digests(device) | self.random

    def to_json(self) -> dict[str, object]:
        unused = random_state.unused_generators()
        autocast = sorted(self.autocast_types)
        return {
            "versions": self.versions,
            "settings": {
                "autocast": autocast if len(autocast) > 1 else next(iter(autocast), "off"),
                "compiled": self.modules.any_compiled,
                **self.settings,
            },
            "random": {name: state for name, state in self.random.items() if name not in unused},
            "loss_scales": self.loss_scales,
            "modules": self.modules.to_json(),
            "optimizers": self.optimizers.descriptions,
            **self.untrained,
        }


class SetupRecorder(Observer):
    """Describes the steps that a recorder dumps. It must receive each event after that recorder."""

    unchecked = "so the dump does not describe the set-up of its steps"

    def __init__(self, recorder: StepRecorder, steps: StepTracker) -> None:
        loss_scale.watch_scalers()
        self._recorder = recorder
        self._steps = steps
        self._step: _StepSetup | None = None
        self._has_closure = False
        self._optimizer_steps: weakref.WeakKeyDictionary[Optimizer, int] = (
            weakref.WeakKeyDictionary()
        )
        self._earlier_backward_calls = 0
        recorder.writer.describe_step = self._describe

    def watches(self, step: int) -> bool:
        return False

    def before_forward(
        self, call: ModuleCall, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        if not self._is_dumping() or call.path is None:
            return
        step = self._step
        if step is None or call.path not in step.modules.paths:
            with unobserved():
                step = self._open([*torch.nn.Module.parameters(call.module), *args])
                step.modules.add_tree(call.module, call.path, self._steps.modules.names)
        autocast = environment.autocast_type(step.device)
        if autocast is not None:
            step.autocast_types.add(autocast)

    def before_backward(self, losses: object) -> None:
        scale = loss_scale.take_scale()
        if self._is_dumping() and scale is not None:
            with unobserved():
                number = host_number(scale)
                if isinstance(number, float):
                    self._open([scale]).loss_scales.append(json_number(number))

    def after_backward(self) -> None:
        if self._is_dumping() and self._step is not None and self._steps.has_optimizer:
            with unobserved():
                for parameter in list(self._recorder.parameters_and_buffers.values()):
                    self._step.optimizers.note_gradient(parameter)

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        self._has_closure = has_closure
        earlier_steps = self._optimizer_steps.get(optimizer, 0)
        self._optimizer_steps[optimizer] = earlier_steps + 1
        if self._is_dumping():
            with unobserved():
                step = self._open([p for group in optimizer.param_groups for p in group["params"]])
                step.optimizers.add(optimizer, earlier_steps)
                if not has_closure:
                    step.optimizers.add_gradients(optimizer, has_stepped=False)

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        step = self._step
        if not self._is_dumping() or step is None or not step.optimizers.descriptions:
            return
        if self._has_closure:
            with unobserved():
                step.optimizers.add_gradients(optimizer, has_stepped=True)
        step.untrained = {"unoptimized": [], "frozen": []}
        for parameter in self._parameters():
            if not parameter.tensor.requires_grad:
                step.untrained["frozen"].append(parameter.name)
            elif id(parameter.tensor) not in step.optimizers.parameter_ids:
                step.untrained["unoptimized"].append(parameter.name)

    def end_step(self) -> None:
        self._step = None
        self._earlier_backward_calls = self._steps.origins.backward_calls

    def fail(self, failure: Exception) -> None:
        self._step = None
        super().fail(failure)

    def _describe(self) -> dict[str, object] | None:
        if self._step is None:
            return None
        parallel = self._recorder.layouts.to_json(self._steps.modules.names)
        if parallel is None:
            return self._step.to_json()
        if not self._steps.has_optimizer:
            parallel["earlier_passes"] = self._earlier_backward_calls
        return self._step.to_json() | {"parallel": parallel}

    def _is_dumping(self) -> bool:
        return self._recorder.writer.step_selected and not _process.is_dataloader_worker()

    def _open(self, values: Sequence[object]) -> _StepSetup:
        """The current step. Its device is the first accelerator that it is seen to use."""
        devices = (each.device for each in values if isinstance(each, torch.Tensor))
        device = next((each for each in devices if each.type not in ("cpu", "meta")), None)
        if self._step is None:
            self._step = _StepSetup(self._recorder, device or torch.device("cpu"))
        elif device is not None and self._step.device.type == "cpu":
            self._step.use_device(device)
        return self._step

    def _parameters(self) -> list[StepTensor]:
        seen = list(self._recorder.parameters_and_buffers.values())
        return [each for each in seen if isinstance(each.tensor, torch.nn.Parameter)]
