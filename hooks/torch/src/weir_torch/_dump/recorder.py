"""Decides which tensors a training step dumps."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch.nn import Module
from torch.optim import Optimizer

from weir_torch import _call_stack, _naming, _process
from weir_torch._dump.host_copy import has_values
from weir_torch._dump.output_gradients import Guard, OutputGradient
from weir_torch._dump.parallel import ddp, fsdp
from weir_torch._dump.parallel.gathered_parameters import GatheredParameters
from weir_torch._dump.parallel.step_layouts import StepLayouts
from weir_torch._dump.tensor_dumper import TensorDumper
from weir_torch._dump.unobserved import unobserved
from weir_torch._numerics.forward_origins import next_node_number
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.steps import StepTracker

NamedTensor = tuple[str, torch.Tensor]


@dataclass(eq=False)
class _DumpedCall:
    """What is known of a module call that has not returned yet."""

    first_node: int
    """The sequence number of the first autograd node that this call could create."""
    inputs: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class StepTensor:
    """A parameter or buffer that the step has seen."""

    name: str
    tensor: torch.Tensor
    module: str | None
    dumped_name: str | None


class StepRecorder(Observer):
    """Follows forward, backward and optimizer calls, and passes their tensors to the writer."""

    def __init__(self, dumper: TensorDumper, steps: StepTracker, guard: Guard) -> None:
        self.dumper = dumper
        self.writer = dumper.writer
        self.parameters_and_buffers: dict[int, StepTensor] = {}
        """Those seen in this step, by the id of the tensor."""
        self.layouts = StepLayouts()
        self.gathered = GatheredParameters(dumper.lineage)
        self._steps = steps
        self._first_step = min(self.writer.settings.steps)
        self._guard = guard
        self._calls: weakref.WeakKeyDictionary[ModuleCall, _DumpedCall] = (
            weakref.WeakKeyDictionary()
        )
        self._gradients_dumped: set[int] = set()
        self._has_optimized = False
        self._awaiting_broadcast: list[tuple[Module, list[NamedTensor]]] = []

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
            self._add_parameters(module, self._names.parameters_and_buffers(module, path))
            self.layouts.find_stages(self._names)
        positional = args[0] if len(args) == 1 else args
        input_name = _naming.join(path, "input")
        site = _call_stack.user_first_frames()
        for value in (positional, kwargs):
            for name, tensor in _naming.tensors_in(input_name, value, self.dumper.skip):
                forward.inputs.append(self.dumper.add(name, tensor, "input", path, site=site))
        inner = _naming.unwrap(module)
        for tensor in (*inner._parameters.values(), *inner._buffers.values()):
            if tensor is not None:
                seen = self.parameters_and_buffers.get(id(tensor))
                copied = self.gathered.dumped_names.get(id(tensor))
                forward.inputs.append(copied if seen is None else seen.dumped_name)

    def before_replicated_forward(self, *_: object) -> None:
        """Dumps the parameters that `replicate` has only now made the same on every rank."""
        waiting, self._awaiting_broadcast = self._awaiting_broadcast, []
        for model, named in waiting:
            self._add_parameters(model, named)

    def after_gather(self, parameter: torch.Tensor, copy: torch.Tensor) -> None:
        """FSDP has put a whole copy of a sharded parameter in the parameter's place."""
        seen = self.parameters_and_buffers.get(id(parameter))
        if seen is not None and seen.dumped_name is not None:
            self.gathered.add_copy(copy, seen.dumped_name)

    def after_forward(self, call: ModuleCall, result: object) -> None:
        """Dumps a module's outputs, and arranges for their gradients to be dumped."""
        forward, path = self._calls.pop(call, None), call.path
        if forward is None or path is None:
            return
        module_class = _naming.class_name(call.module)
        known = [name for name in forward.inputs if name is not None]
        site = _call_stack.user_first_frames()
        has_own_path = path not in ("", module_class)
        producer = {
            "name": f"{path} ({module_class})" if has_own_path else module_class,
            "site": site,
            "inputs": [{"step": self.writer.step, "name": name} for name in known],
            "other_inputs": len(forward.inputs) - len(known),
        }
        caller = None if call.caller is None else self._calls.get(call.caller)
        output = _naming.join(path, "output")
        for name, tensor in _naming.tensors_in(output, result, self.dumper.skip):
            dumped_name = self.dumper.add(
                name, tensor, "output", path, site=site, producer=producer
            )
            if caller is not None:
                caller.inputs.append(dumped_name)
            gradient = f"{dumped_name or name}.grad"
            if tensor.grad_fn is not None and self.writer.settings.selects(gradient):
                expected = OutputGradient(self.dumper, gradient, path, site)
                expected.expect(tensor, forward.first_node, self._guard)

    def before_backward(self, losses: object) -> None:
        single = isinstance(losses, (list, tuple)) and len(losses) == 1
        loss = losses[0] if single else losses  # type: ignore[index]
        for name, tensor in _naming.tensors_in("loss", loss, self.dumper.skip):
            self.dumper.add(name, tensor, "loss")

    def after_backward(self) -> None:
        """Dumps the parameters' gradients, which DDP or FSDP has reduced only by now."""
        for each in reversed(list(self.parameters_and_buffers.values())):
            if each.tensor.is_leaf:
                self._add_gradient(each)

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        """Dumps the parameters and gradients that this step has not seen yet.

        With a closure, the gradients are still to be computed, so they are left out here.
        """
        tensors = _optimizer_parameters(optimizer) if self.writer.step_selected else []
        unseen = [tensor for tensor in tensors if id(tensor) not in self.parameters_and_buffers]
        known = self._names.parameter_names(unseen) if unseen else {}
        if unseen:
            self.layouts.find_wrappers()
        for index, tensor in enumerate(tensors):
            if id(tensor) not in self.parameters_and_buffers:
                name = known.get(id(tensor))
                module = None if name is None else _owner_of(name)
                self._add_parameter(name or f"optimizer.{index}", tensor, module, "parameter")
            if id(tensor) not in self._gradients_dumped and not has_closure:
                self._add_gradient(self.parameters_and_buffers[id(tensor)])

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        if not self._has_optimized:
            self._has_optimized = True
            self._warn_if_training_missed()
        for tensor in _optimizer_parameters(optimizer) if self.writer.step_selected else ():
            seen = self.parameters_and_buffers.get(id(tensor))
            if seen is not None:
                name, layout = f"{seen.name}.updated", self.layouts.of(tensor, tensor)
                self.dumper.add(name, tensor, "updated", seen.module, layout=layout)

    def end_step(self) -> None:
        self.parameters_and_buffers = {}
        self.gathered = GatheredParameters(self.dumper.lineage)
        self._gradients_dumped = set()
        self._awaiting_broadcast = []
        self._finish_async_results()
        self.writer.end_step()
        self.layouts = StepLayouts()
        ddp.end_step()
        if self.writer.step == self._first_step:
            # Paths depend on which model is called first, so earlier steps must not count.
            self._steps.modules.names = _naming.ModuleNames()

    def close(self) -> None:
        self._finish_async_results()
        self.writer.close()

    def abandon(self) -> None:
        self.writer.abandon()

    def interrupt(self, error: Exception) -> None:
        self.writer.mark_incomplete(f"the program's {type(error).__name__} interrupted a dump")

    def fail(self, failure: Exception) -> None:
        if self.writer.has_steps_left() and not _process.is_dataloader_worker():
            self.writer.stop(f"dumping stopped, since Weir's hook failed: {failure!r:.300}")

    def _add_parameters(self, model: Module, named: Iterable[NamedTensor]) -> None:
        seen, copies = self.parameters_and_buffers, self.gathered.dumped_names
        unseen = [each for each in named if id(each[1]) not in seen and id(each[1]) not in copies]
        if not unseen:
            return
        self.layouts.find_wrappers()
        originals, not_broadcast = fsdp.sharded_originals() or {}, ddp.awaiting_broadcast() or ()
        self.layouts.find_tensor_peers(model, originals)
        if waiting := [each for each in unseen if id(each[1]) in not_broadcast]:
            self._awaiting_broadcast.append((model, waiting))
        for name, tensor in (*unseen, *(ddp.detached_parameters(self._names) or ())):
            original = originals.get(id(tensor), tensor)
            if id(original) not in seen and id(original) not in not_broadcast:
                self._add_parameter(name, original, _owner_of(name))
            if original is not tensor:
                self.after_gather(original, tensor)

    def _add_parameter(
        self, name: str, tensor: torch.Tensor, module: str | None, role: str | None = None
    ) -> None:
        if role is None:
            is_parameter = isinstance(tensor, torch.nn.Parameter) or tensor.requires_grad
            role = "parameter" if is_parameter else "buffer"
        layout = self.layouts.add_parameter(tensor) if has_values(tensor) else None
        dumped_name = self.dumper.add(name, tensor, role, module, layout=layout)
        self.parameters_and_buffers[id(tensor)] = StepTensor(name, tensor, module, dumped_name)

    def _add_gradient(self, parameter: StepTensor) -> None:
        gradient = parameter.tensor.grad
        if gradient is None and id(parameter.tensor) in self._gradients_dumped:
            # FSDP1 gives an empty shard no gradient, so that of a no_sync pass would be its last.
            gradient = None if parameter.tensor.numel() else parameter.tensor.detach()
        if gradient is not None:
            self._gradients_dumped.add(id(parameter.tensor))
            self.gathered.describe_gradient(parameter.tensor, gradient)
            layout = self.layouts.of(parameter.tensor, gradient, is_gradient=True)
            name = f"{parameter.name}.grad"
            self.dumper.add(name, gradient, "gradient", parameter.module, layout=layout)

    def _finish_async_results(self) -> None:
        if self.dumper.async_results.is_empty():
            return
        try:
            with unobserved():
                self.dumper.async_results.finish()
        except RuntimeError as failure:
            self.writer.mark_incomplete(f"a collective's result is not dumped: {failure!r:.300}")

    def _warn_if_training_missed(self) -> None:
        """Forward passes before the optimizer exists, such as a baseline, count as steps too."""
        step = self.writer.step
        if not self._steps.manual_steps and step > max(self.writer.settings.steps):
            _process.print_message(
                f"no training was dumped, since the first optimizer step ends step {step}; "
                f"for that, use --dump {step},{step + 1}"
            )


def _owner_of(name: str) -> str:
    """The path of the module that holds a parameter or buffer, whose own name has no dot."""
    return name.rpartition(".")[0]


def _optimizer_parameters(optimizer: Optimizer) -> list[torch.Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]
