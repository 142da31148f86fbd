"""Decides which tensors a training step dumps."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch.optim import Optimizer

from weir_torch import _call_stack, _naming, _process, _warnings
from weir_torch._dump import host_copy
from weir_torch._dump.writer import DumpWriter
from weir_torch._numerics.forward_origins import next_node_number
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.steps import StepTracker
from weir_torch._trace import emitter

_MAX_NAME_LENGTH = 4000


@dataclass(eq=False)
class _DumpedCall:
    """What is known of a module call that has not returned yet."""

    first_node: int
    """The sequence number of the first autograd node that this call could create."""
    inputs: list[str | None] = field(default_factory=list)


@dataclass(eq=False)
class _ExpectedGradient:
    """The gradient of a module's output, which backward is expected to produce."""

    name: str
    shape: torch.Size
    site: list[str]
    arrived: bool = False


class StepRecorder(Observer):
    """Follows forward, backward and optimizer calls, and passes their tensors to the writer."""

    def __init__(
        self,
        writer: DumpWriter,
        steps: StepTracker,
        entry_point: Callable[..., Callable[..., None]],
    ) -> None:
        self.writer = writer
        self._steps = steps
        self._first_step = min(writer.settings.steps)
        self._entry_point = entry_point
        self._calls: weakref.WeakKeyDictionary[ModuleCall, _DumpedCall] = (
            weakref.WeakKeyDictionary()
        )
        self._parameters_and_buffers: dict[int, tuple[str, torch.Tensor, str | None]] = {}
        """Those seen in this step, by id: the name, the tensor, and its name in the dump if any."""
        self._gradients_dumped: set[int] = set()
        self._has_optimized = False
        self._warned_reasons: set[str] = set()

    @property
    def _names(self) -> _naming.ModuleNames:
        return self._steps.modules.names

    def watches(self, step: int) -> bool:
        return self.writer.step_selected

    def before_forward(
        self, call: ModuleCall, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        """Dumps a module's parameters and inputs."""
        module, path = call.module, call.path
        if not self.writer.step_selected or path is None:
            return
        forward = self._calls[call] = _DumpedCall(next_node_number())
        if call.caller not in self._calls:
            for name, tensor in self._names.parameters_and_buffers(module, path):
                if id(tensor) not in self._parameters_and_buffers:
                    self._parameters_and_buffers[id(tensor)] = name, tensor, self.add(name, tensor)
        positional = args[0] if len(args) == 1 else args
        input_name = _naming.join(path, "input")
        for value in (positional, kwargs):
            for name, tensor in _naming.tensors_in(input_name, value, self._skip_tensor):
                forward.inputs.append(self.add(name, tensor))
        inner = _naming.unwrap(module)
        for tensor in (*inner._parameters.values(), *inner._buffers.values()):
            if tensor is not None:
                forward.inputs.append(self._parameters_and_buffers.get(id(tensor), (None,) * 3)[2])

    def after_forward(self, call: ModuleCall, result: object) -> None:
        """Dumps a module's outputs, and arranges for their gradients to be dumped."""
        forward, path = self._calls.pop(call, None), call.path
        if forward is None or path is None:
            return
        module_class = _naming.class_name(call.module)
        known = [name for name in forward.inputs if name is not None]
        site = _call_stack.user_frames()
        has_own_path = path not in ("", module_class)
        producer = {
            "name": f"{path} ({module_class})" if has_own_path else module_class,
            "site": site,
            "inputs": [{"step": self.writer.step, "name": name} for name in known],
            "other_inputs": len(forward.inputs) - len(known),
        }
        caller = None if call.caller is None else self._calls.get(call.caller)
        output = _naming.join(path, "output")
        for name, tensor in _naming.tensors_in(output, result, self._skip_tensor):
            dumped_name = self.add(name, tensor, producer=producer)
            if caller is not None:
                caller.inputs.append(dumped_name)
            gradient = f"{dumped_name or name}.grad"
            if tensor.grad_fn is not None and self.writer.settings.selects(gradient):
                self._expect_gradient(forward, tensor, gradient, site)

    def before_backward(self, losses: object) -> None:
        single = isinstance(losses, (list, tuple)) and len(losses) == 1
        loss = losses[0] if single else losses  # type: ignore[index]
        for name, tensor in _naming.tensors_in("loss", loss, self._skip_tensor):
            self.add(name, tensor)

    def after_backward(self) -> None:
        """Dumps the parameters' gradients, which DDP or FSDP has reduced only by now."""
        for name, tensor, _ in reversed(list(self._parameters_and_buffers.values())):
            if tensor.is_leaf:
                self._add_gradient(name, tensor)

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        """Dumps the parameters and gradients that this step has not seen yet.

        With a closure, the gradients are still to be computed, so they are left out here.
        """
        tensors = _optimizer_parameters(optimizer) if self.writer.step_selected else []
        unseen = [tensor for tensor in tensors if id(tensor) not in self._parameters_and_buffers]
        known = self._names.parameter_names(unseen) if unseen else {}
        for index, tensor in enumerate(tensors):
            if id(tensor) not in self._parameters_and_buffers:
                name = known.get(id(tensor), f"optimizer.{index}")
                self._parameters_and_buffers[id(tensor)] = name, tensor, self.add(name, tensor)
            if id(tensor) not in self._gradients_dumped and not has_closure:
                self._add_gradient(self._parameters_and_buffers[id(tensor)][0], tensor)

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        if not self._has_optimized:
            self._has_optimized = True
            self._warn_if_training_missed()
        for tensor in _optimizer_parameters(optimizer) if self.writer.step_selected else ():
            if id(tensor) in self._parameters_and_buffers:
                self.add(f"{self._parameters_and_buffers[id(tensor)][0]}.updated", tensor)

    def end_step(self) -> None:
        self._parameters_and_buffers = {}
        self._gradients_dumped = set()
        self.writer.end_step()
        if self.writer.step == self._first_step:
            # Paths depend on which model is called first, so earlier steps must not count.
            self._steps.modules.names = _naming.ModuleNames()

    def close(self) -> None:
        self.writer.close()

    def abandon(self) -> None:
        self.writer.abandon()

    def interrupt(self, error: Exception) -> None:
        self.writer.mark_incomplete(f"the program's {type(error).__name__} interrupted a dump")

    def fail(self, failure: Exception) -> None:
        if self.writer.has_steps_left() and not _process.is_dataloader_worker():
            self.writer.stop(f"dumping stopped, since Weir's hook failed: {failure!r:.300}")

    def add(self, name: str, tensor: torch.Tensor, **details: object) -> str | None:
        """Dumps a tensor. Returns its name in the dump, or None if it was left out."""
        if not self._is_selected(name) or not host_copy.has_values(tensor):
            return None
        name = name[:_MAX_NAME_LENGTH]
        with (
            emitter.muted(),
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch.no_grad(),
        ):
            try:
                values = host_copy.to_strided(tensor)
            except host_copy.IntermediateTensorError as reason:
                self._warn_skipped(name, str(reason))
                return None
            except host_copy.UnreadableTensorError as reason:
                self._skip_tensor(name, str(reason))
                return None
            return self.writer.add(name, values, {"site": _call_stack.user_frames(), **details})

    def _is_selected(self, name: str) -> bool:
        writer = self.writer
        return (
            writer.step_selected
            and writer.settings.selects(name)
            and not _process.is_dataloader_worker()
        )

    def _skip_tensor(self, name: str, reason: str) -> None:
        """Warns, and marks the step so that two runs that both lack a tensor do not pass a diff."""
        if self._is_selected(name):
            self.writer.mark_incomplete(f"`{name}` is not dumped, since {reason}")
            self._warn_skipped(name, reason)

    def _warn_skipped(self, name: str, reason: str) -> None:
        if reason not in self._warned_reasons:
            self._warned_reasons.add(reason)
            _warnings.warn(f"`{name}` and similar tensors are not dumped, since {reason}")

    def _add_gradient(self, name: str, parameter: torch.Tensor) -> None:
        if parameter.grad is not None:
            self._gradients_dumped.add(id(parameter))
            self.add(f"{name}.grad", parameter.grad)

    def _warn_if_training_missed(self) -> None:
        """Forward passes before the optimizer exists, such as a baseline, count as steps too."""
        step = self.writer.step
        if not self._steps.manual_steps and step > max(self.writer.settings.steps):
            _process.print_message(
                f"no training was dumped, since the first optimizer step ends step {step}; "
                f"for that, use --dump {step},{step + 1}"
            )

    def _expect_gradient(
        self, forward: _DumpedCall, tensor: torch.Tensor, name: str, site: list[str]
    ) -> None:
        """Hooks the output's autograd node, and its base's node as a fallback.

        The fallback is for an in-place operator, which removes a view's node from the graph.
        """
        base = _reshape_base(tensor, forward.first_node)
        expected = _ExpectedGradient(name, torch.Size() if base is None else tensor.shape, site)
        for source, on_gradient in (
            (tensor, StepRecorder._on_gradient),
            (base, StepRecorder._on_base_gradient),
        ):
            if source is not None:
                hook = partial(on_gradient, expected=expected, index=source.output_nr)
                source.grad_fn.register_prehook(self._entry_point(hook))

    def _on_gradient(
        self, gradients: Sequence[torch.Tensor | None], expected: _ExpectedGradient, index: int
    ) -> None:
        expected.arrived = True
        gradient = gradients[index]
        if gradient is not None:
            self.add(expected.name, gradient, site=expected.site)

    def _on_base_gradient(
        self, gradients: Sequence[torch.Tensor | None], expected: _ExpectedGradient, index: int
    ) -> None:
        gradient = gradients[index]
        if gradient is not None and not expected.arrived:
            with torch._C._DisableTorchDispatch(), emitter.muted(), torch.no_grad():
                gradient = gradient.reshape(expected.shape)
            self.add(expected.name, gradient, site=expected.site)


def _reshape_base(tensor: torch.Tensor, first_node: int) -> torch.Tensor | None:
    """The tensor created in this call of which `tensor` is only a reshape, as in a `Linear`."""
    base = tensor._base
    if type(tensor) is not torch.Tensor or base is None or base.grad_fn is None or tensor.is_nested:
        return None
    same = base.dtype is tensor.dtype and base.numel() == tensor.numel()
    dense = tensor.layout is torch.strided and base.is_contiguous() and tensor.is_contiguous()
    return base if same and dense and base.grad_fn._sequence_nr() >= first_node else None


def _optimizer_parameters(optimizer: Optimizer) -> list[torch.Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]
