"""Describes an optimizer's step, and dumps the state and the gradients that it starts from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch.optim import Optimizer

from weir_torch import _shake
from weir_torch._dump import checksum, host_copy
from weir_torch._dump.parallel import async_results
from weir_torch._dump.recorder import StepRecorder, StepTensor
from weir_torch._dump.setup.simple_values import simple_fields

_NOT_HYPERPARAMETERS = ("params", "param_names")
_APPLIED = "grad.applied"
_NOT_READY = -1
"""Stands for the checksum of a gradient that a collective is still computing."""


class OptimizerSteps:
    """The optimizer steps of one dumped step. Call it with the trace muted."""

    def __init__(self, recorder: StepRecorder) -> None:
        self.descriptions: list[dict[str, object]] = []
        self.parameter_ids: set[int] = set()
        self._recorder = recorder
        self._gradient_checksums: dict[int, int | None] = {}
        """By parameter, the gradient that backward left."""

    def note_gradient(self, parameter: StepTensor) -> None:
        """Remembers a dumped gradient by its values, since a write to `.data` leaves no trace."""
        gradient = parameter.tensor.grad if parameter.tensor.is_leaf else None
        if gradient is not None and self._selects(parameter, "grad", _APPLIED, "updated"):
            self._gradient_checksums[id(parameter.tensor)] = _checksum(gradient)

    def add(self, optimizer: Optimizer, earlier_steps: int) -> None:
        """Describes an optimizer that is about to step, and dumps its state."""
        groups = []
        names_by_state: dict[tuple[tuple[str, ...], int | None], list[str]] = {}
        for group in optimizer.param_groups:
            parameters = self._parameters_of(group)
            names = [each.name for each in parameters]
            groups.append({"hyperparameters": _hyperparameters(group), "parameters": names})
            for parameter in parameters:
                self.parameter_ids.add(id(parameter.tensor))
                # `state` is a defaultdict, to which indexing would add.
                state = optimizer.state.get(parameter.tensor)
                if isinstance(state, dict) and state:
                    tensors = _state_tensors(state)
                    kind = tuple(tensors), _steps(state)
                    names_by_state.setdefault(kind, []).append(parameter.name)
                    for key, tensor in tensors.items():
                        self._dump(parameter, f"state.{key}", tensor)
        states = [
            {"keys": keys, "steps": steps, "parameters": names}
            for (keys, steps), names in names_by_state.items()
        ]
        description = {"class": type(optimizer).__name__, "groups": groups, "state": states}
        self.descriptions.append({**description, "earlier_steps": earlier_steps})

    def add_gradients(self, optimizer: Optimizer, has_stepped: bool) -> None:
        """Dumps the gradients that changed after backward, for the optimizer added last."""
        # A fused optimizer is given the loss scale, and itself unscales or skips the step.
        scale = None if has_stepped else vars(optimizer).get("grad_scale")
        without_gradient = []
        for group in optimizer.param_groups:
            overwritten = has_stepped and group.get("nesterov")  # as foreach SGD does
            for parameter in self._parameters_of(group):
                gradient = parameter.tensor.grad
                dumped_checksum = self._gradient_checksums.get(id(parameter.tensor))
                if gradient is None:
                    without_gradient.append(parameter.name)
                elif dumped_checksum is None or overwritten:
                    continue
                elif isinstance(scale, torch.Tensor) and type(gradient) is torch.Tensor:
                    self._dump(parameter, _APPLIED, gradient / scale.to(gradient.device))
                elif dumped_checksum != (now := _checksum(gradient)) or now == _NOT_READY:
                    self._dump(parameter, _APPLIED, gradient)
        overflows = host_number(vars(optimizer).get("found_inf"))
        skipped = isinstance(overflows, (int, float)) and overflows != 0
        self.descriptions[-1] |= {"without_gradient": without_gradient, "skipped": skipped}

    def _parameters_of(self, group: Mapping[str, Any]) -> list[StepTensor]:
        seen = self._recorder.parameters_and_buffers
        return [seen[id(tensor)] for tensor in group["params"] if id(tensor) in seen]

    def _selects(self, parameter: StepTensor, *suffixes: str) -> bool:
        settings = self._recorder.writer.settings
        return all(settings.selects(f"{parameter.name}.{suffix}") for suffix in suffixes)

    def _dump(self, parameter: StepTensor, suffix: str, tensor: torch.Tensor) -> None:
        """State explains an update, so it is of no use where that is not dumped."""
        if self._selects(parameter, "updated"):
            name = f"{parameter.name}.{suffix}"
            layout = self._recorder.layouts.of(parameter.tensor, tensor, suffix == _APPLIED)
            dumper = self._recorder.dumper
            dumper.add(name, tensor, "state", parameter.module, optional=True, layout=layout)


def host_number(value: object) -> object:
    """A tensor of one element as a number. Any other value is returned as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    values = _readable(value) if value.numel() == 1 and _may_wait_for(value) else None
    if values is None or not values.numel():
        return value
    return next(host_copy.host_chunks(values)).item()


def _hyperparameters(group: Mapping[str, object]) -> dict[str, object]:
    return simple_fields(
        {
            name: list(map(host_number, value)) if type(value) is tuple else host_number(value)
            for name, value in group.items()
            if name not in _NOT_HYPERPARAMETERS
        }
    )


def _state_tensors(state: Mapping[object, object]) -> dict[str, torch.Tensor]:
    return {
        key: value
        for key, value in state.items()
        if isinstance(key, str) and key != "step" and isinstance(value, torch.Tensor)
    }


def _steps(state: Mapping[object, object]) -> int | None:
    steps = host_number(state.get("step"))
    return int(steps) if isinstance(steps, (int, float)) and 0 <= steps < 2**63 else None


def _checksum(tensor: torch.Tensor) -> int | None:
    if async_results.unfinished(tensor) is not None:
        return _NOT_READY
    values = _readable(tensor) if _may_wait_for(tensor) else None
    if values is None:
        return None
    crc = 0
    for chunk in host_copy.host_chunks(values):
        crc = checksum.crc32(chunk, crc)
    return crc


def _may_wait_for(tensor: torch.Tensor) -> bool:
    """Under shake, a wait for the device would hide the program's races."""
    return tensor.is_cpu or not _shake.ACTIVE


def _readable(tensor: torch.Tensor) -> torch.Tensor | None:
    try:
        return host_copy.to_strided(tensor) if host_copy.has_values(tensor) else None
    except host_copy.UnreadableTensorError:
        return None
