"""The observer of --check-numerics, which connects operators' values to the program's uses."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from weir_torch import _call_stack
from weir_torch._numerics import events
from weir_torch._numerics.non_finite.backlog import Backlog
from weir_torch._numerics.non_finite.device_meter import api_of, is_capturing
from weir_torch._numerics.non_finite.meter import Meter, can_be_non_finite
from weir_torch._numerics.non_finite.operator_checks import CallState, OperatorChecks
from weir_torch._numerics.non_finite.storage_values import StorageValues
from weir_torch._numerics.non_finite.uses import Use, UseReporter
from weir_torch._numerics.non_finite.values import Place, Value
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import TRITON_KERNEL
from weir_torch._numerics.steps import StepTracker
from weir_torch._trace import emitter
from weir_torch._trace.byte_ranges import strided_tensors


class NonFiniteChecker(Observer):
    """Describes each NaN and infinity that the program uses. The sanitizer judges them."""

    unchecked = "so later operators are not checked for NaNs"

    def __init__(self, steps: StepTracker) -> None:
        self._steps = steps
        self._lock = threading.RLock()
        self._meter = Meter()
        self._uses = UseReporter()
        self._backlog = Backlog(self._meter.devices, self._uses)
        self._storages = StorageValues(self._meter, self._backlog)
        self._operators = OperatorChecks(self._meter, self._storages, self._backlog, self._uses)
        self.is_working = True
        self._is_scaled = False
        """Whether a loss scaler has scaled a loss, and has not been updated since."""
        self._is_scaling = False
        self._in_optimizer = False
        self._scaled_gradients: list[Value] | None = None

    def before(self, call: OperatorCall) -> None:
        call.notes[self] = {}
        with self._lock:
            self._operators.before(CallState(call, self._place_of, call.notes[self]))

    def after(self, call: OperatorCall, result: object) -> None:
        with self._lock:
            self._operators.after(CallState(call, self._place_of, call.notes[self]), result)
            if call.kind.written and "batch_norm" in call.kind.short_name:
                self._use_as_running_statistics(call)

    def before_backward(self, losses: object) -> None:
        if not self._is_scaled:
            self._use_as_loss(losses)

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        self._in_optimizer = True
        if not has_closure:
            with self._unobserved():
                found = [
                    (parameter, value)
                    for parameter in _parameters_of(optimizer)
                    for value in self._read(parameter.grad, "step")
                ]
                self._use_in_training("gradient", found)

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        self._in_optimizer = False
        with self._unobserved():
            found = [
                (parameter, value)
                for parameter in _parameters_of(optimizer)
                for tensor in _tensors_in([parameter, *_state_of(optimizer, parameter)])
                for value in self._storages.last_written(tensor)
            ]
            self._use_in_training("parameter", found)

    def end_step(self) -> None:
        with self._unobserved():
            self._backlog.advance()

    def on_host_read(self, name: str, tensor: Tensor) -> None:
        with self._unobserved():
            values = [each for each in self._read(tensor, name) if not each.clean]
            if values:
                # numpy converts its arguments itself, but the read is its caller's.
                site = _call_stack.user_first_frames(hidden_library="numpy")
                self._backlog.add(Use("host", values, site), is_use=True)
                self._backlog.advance()
            for part in _tensors_in(tensor) if name == "numpy" else ():
                self._storages.share(part)

    def before_scaling(self, losses: object) -> None:
        self._use_as_loss(losses)
        self._is_scaled = self._is_scaling = True

    def after_scaling(self) -> None:
        self._is_scaling = False

    def before_scaled_step(self, optimizer: Optimizer) -> None:
        with self._unobserved():
            gradients = [parameter.grad for parameter in _parameters_of(optimizer)]
            values = [each for each in self._read(gradients, "step") if not each.clean]
            self._scaled_gradients = [*(self._scaled_gradients or ()), *values]

    def before_scaler_update(self, scale: Tensor | None) -> None:
        gradients, self._scaled_gradients, self._is_scaled = self._scaled_gradients, None, False
        if gradients is not None:
            with self._unobserved():
                scales = map(self._meter.measure, _measurable(scale))
                self._backlog.add(Use("scaler", gradients, scale=next(scales, None)), is_use=True)

    def close(self) -> None:
        with self._unobserved():
            finished = self._backlog.finish()
            self._uses.close(complete=finished and self.is_working)
        self.is_working = False
        events.send_checked("numerics", self._operators.count)

    def abandon(self) -> None:
        self.is_working = False

    def fail(self, failure: Exception) -> None:
        self.is_working = False
        super().fail(failure)

    def _use_as_loss(self, losses: object) -> None:
        """A backward pass may also start from an activation, as in a pipeline. That is no loss."""
        with self._unobserved():
            scalars = [each for each in _tensors_in(losses) if each.numel() == 1]
            values = [each for each in self._read(scalars, "backward") if not each.clean]
            if values:
                self._backlog.add(Use("loss", values, _call_stack.user_first_frames()), is_use=True)

    def _use_in_training(self, use: str, found: Sequence[tuple[Tensor, Value]]) -> None:
        found = [each for each in found if not each[1].clean]

        def name_at(index: int) -> str | None:
            parameter = found[index][0]
            return self._steps.modules.names.parameter_names([parameter]).get(id(parameter))

        if found:
            self._backlog.add(Use(use, [value for _, value in found], name=name_at), is_use=True)

    def _use_as_running_statistics(self, call: OperatorCall) -> None:
        """They are part of the model, yet no loss, gradient or optimizer ever sees them."""
        prefix = f"{call.module}." if call.module else ""
        for name, tensor in call.named_written_arguments():
            values = [each for each in self._storages.last_written(tensor) if not each.clean]
            if values and name.startswith("running_"):
                self._backlog.add(Use("parameter", values, name=prefix + name), is_use=True)

    def _read(self, tensors: object, reader: str) -> list[Value]:
        def place() -> Place:
            site = _call_stack.user_first_frames()
            return Place(reader, None, self._steps.step, "forward", None, site, self._is_scaled)

        return [self._storages.read(each, place, False) for each in _measurable(tensors)]

    def _place_of(self, call: OperatorCall) -> Place:
        phase, origin, kind = call.phase, call.origin, call.kind
        # With no module to mark it, a forward pass follows the last backward pass unannounced.
        if phase == "update" and not self._in_optimizer and torch.is_grad_enabled():
            phase = "forward"
        scaled = self._is_scaling or (self._is_scaled and call.phase != "forward")
        node = torch._C._current_autograd_node() if phase == "backward" else None
        if call.recomputed:
            phase, node = "forward", None
        name = call.args[0] if kind is TRITON_KERNEL else kind.short_name
        node_name = None if node is None else node.name()
        return Place(name, origin.module, call.step, phase, node_name, origin.site, scaled)

    @contextlib.contextmanager
    def _unobserved(self) -> Iterator[None]:
        with (
            self._lock,
            emitter.muted(),
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch._C.DisableTorchFunction(),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            yield


def _parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _state_of(optimizer: Optimizer, parameter: Tensor) -> list[object]:
    state = optimizer.state.get(parameter)
    return list(state.values()) if isinstance(state, dict) else []


def _tensors_in(values: object) -> list[Tensor]:
    """The strided tensors of a tensor or a list, and those inside a wrapper such as a DTensor."""
    if isinstance(values, (list, tuple)):
        return [tensor for value in values for tensor in _tensors_in(value)]
    if isinstance(values, Tensor) and is_traceable_wrapper_subclass(values):
        return _tensors_in([getattr(values, name) for name in values.__tensor_flatten__()[0]])
    return [tensor for tensor in strided_tensors(values, []) if not tensor.is_meta]


def _measurable(values: object) -> list[Tensor]:
    return [
        tensor
        for tensor in _tensors_in(values)
        if can_be_non_finite(tensor) and (tensor.is_cpu or not is_capturing(api_of(tensor)))
    ]
