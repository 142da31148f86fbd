"""Chooses what a training step dumps, and when a step ends."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch.nn import Module
from torch.optim import Optimizer

from weir_torch import _process, _sites, _warnings
from weir_torch._dump import elements, names
from weir_torch._dump.store import Store
from weir_torch._trace import timeline

_LONGEST_NAME = 4000


@dataclass(eq=False)
class Forward:
    """A module's call that has not returned. Its path is None if nothing of it is dumped."""

    path: str | None = None
    inputs: list[str | None] = field(default_factory=list)
    first_node: int = 0
    """The number of the first node of autograd's that it could make."""


@dataclass(eq=False)
class _Gradient:
    """That of a module's output."""

    name: str
    shape: torch.Size
    site: list[str]
    arrived: bool = False


class _Calls(threading.local):
    def __init__(self) -> None:
        self.open: list[Forward] = []


class Recorder:
    def __init__(self, store: Store, guard: Callable[..., Callable[..., None]]) -> None:
        self.store = store
        self.calls = _Calls()
        self.has_optimizer = False
        self.has_parameters = False
        self.manual = False
        self._guard = guard
        self._names = names.Names()
        self._fresh = False
        self._called: set[int] = set()
        self._state: dict[int, tuple[str, torch.Tensor, str | None]] = {}
        self._with_gradient: set[int] = set()
        self._has_optimized = False
        self._reported: set[str] = set()

    def entering(
        self, forward: Forward, module: Module, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        """`forward` is the last of this thread's open calls."""
        outer = self.calls.open[:-1]
        if not outer:
            self._top_level(module)
        if not self.store.keeps_step:
            return
        caller = next((each.path for each in reversed(outer) if each.path is not None), None)
        path = self._names.path(module, caller)
        if path == caller:  # what a wrapper holds
            return
        forward.path = path
        forward.first_node = torch._C._autograd._get_sequence_nr()
        if caller is None:
            for name, tensor in self._names.state(module, path):
                if id(tensor) not in self._state:
                    self._state[id(tensor)] = name, tensor, self.add(name, tensor)
        given = args[0] if len(args) == 1 else args
        for value in (given, kwargs):
            for name, tensor in names.tensors_in(names.join(path, "input"), value, self._lacks):
                forward.inputs.append(self.add(name, tensor))
        inner = names.unwrapped(module)
        for tensor in (*inner._parameters.values(), *inner._buffers.values()):
            if tensor is not None:
                forward.inputs.append(self._state.get(id(tensor), (None,) * 3)[2])

    def left(self, forward: Forward, module: Module, result: object) -> None:
        if forward.path is None:
            return
        kind = names.class_of(module)
        known = [name for name in forward.inputs if name is not None]
        site = _sites.here()
        producer = {
            "name": f"{forward.path} ({kind})" if forward.path not in ("", kind) else kind,
            "site": site,
            "inputs": [{"step": self.store.step, "name": name} for name in known],
            "other_inputs": len(forward.inputs) - len(known),
        }
        caller = next((each for each in reversed(self.calls.open) if each.path is not None), None)
        output = names.join(forward.path, "output")
        for name, tensor in names.tensors_in(output, result, self._lacks):
            kept = self.add(name, tensor, producer=producer)
            if caller is not None:
                caller.inputs.append(kept)
            gradient = f"{kept or name}.grad"
            if tensor.grad_fn is not None and self.store.settings.takes(gradient):
                self._await_gradient(forward, tensor, gradient, site)

    def backward_begins(self, losses: object) -> None:
        self._fresh = False
        one = isinstance(losses, (list, tuple)) and len(losses) == 1
        loss = losses[0] if one else losses  # type: ignore[index]
        for name, tensor in names.tensors_in("loss", loss, self._lacks):
            self.add(name, tensor)

    def backward_ended(self) -> None:
        """Only now has DDP or FSDP reduced the gradients."""
        for name, tensor, _ in reversed(list(self._state.values())):
            if tensor.is_leaf:
                self._add_gradient(name, tensor)

    def optimizing(self, optimizer: Optimizer, has_closure: bool) -> None:
        """Takes up the parameters and gradients that this step has not met, but not a closure's."""
        tensors = _parameters(optimizer) if self.store.keeps_step else []
        unmet = [tensor for tensor in tensors if id(tensor) not in self._state]
        known = self._names.of_parameters(unmet) if unmet else {}
        for place, tensor in enumerate(tensors):
            if id(tensor) not in self._state:
                name = known.get(id(tensor), f"optimizer.{place}")
                self._state[id(tensor)] = name, tensor, self.add(name, tensor)
            if id(tensor) not in self._with_gradient and not has_closure:
                self._add_gradient(self._state[id(tensor)][0], tensor)

    def optimized(self, optimizer: Optimizer) -> None:
        self.has_optimizer = True
        if not self._has_optimized:
            self._has_optimized = True
            self._tell_if_missed()
        for tensor in _parameters(optimizer) if self.store.keeps_step else ():
            if id(tensor) in self._state:
                self.add(f"{self._state[id(tensor)][0]}.updated", tensor)
        if not self.manual:
            self._end_step()
            self._fresh = True

    def end_by_hand(self) -> None:
        # The first mark usually comes right after the optimizer has ended that very step.
        if self.manual or not self._fresh:
            self._end_step()
        self.manual = True

    def add(self, name: str, tensor: torch.Tensor, **details: object) -> str | None:
        if not self._keeps(name) or not elements.is_real(tensor):
            return None
        name = name[:_LONGEST_NAME]
        with (
            timeline.muted(),
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch.no_grad(),
        ):
            try:
                values = elements.plain(tensor)
            except elements.Intermediate as reason:
                self._warn(name, str(reason))
                return None
            except elements.Unreadable as reason:
                self._lacks(name, str(reason))
                return None
            return self.store.add(name, values, {"site": _sites.here(), **details})

    def _keeps(self, name: str) -> bool:
        store = self.store
        return store.keeps_step and store.settings.takes(name) and not _process.loads_data()

    def _lacks(self, name: str, reason: str) -> None:
        """Marks the step too, or two runs that both lack a tensor would pass as identical."""
        if self._keeps(name):
            self.store.mark_incomplete(f"`{name}` is not dumped, since {reason}")
            self._warn(name, reason)

    def _warn(self, name: str, reason: str) -> None:
        if reason not in self._reported:
            self._reported.add(reason)
            _warnings.warn(f"`{name}` and its like are not dumped, since {reason}")

    def _add_gradient(self, name: str, parameter: torch.Tensor) -> None:
        if parameter.grad is not None:
            self._with_gradient.add(id(parameter))
            self.add(f"{name}.grad", parameter.grad)

    def _tell_if_missed(self) -> None:
        """Forwards from before the optimizer was made, as for a baseline, are steps too."""
        step = self.store.step
        if not self.manual and step > max(self.store.settings.steps):
            _process.say(
                f"no training was dumped, since the first optimizer step ends step {step}; "
                f"for that, use --dump {step},{step + 1}"
            )

    def _await_gradient(
        self, forward: Forward, tensor: torch.Tensor, name: str, site: list[str]
    ) -> None:
        """An in-place operator cuts a view's node out of the graph, so its base's stands by."""
        base = _reshaped_from(tensor, forward.first_node)
        wanted = _Gradient(name, torch.Size() if base is None else tensor.shape, site)
        for source, flowed in ((tensor, Recorder._flowed), (base, Recorder._flowed_to_base)):
            if source is not None:
                hook = partial(flowed, wanted=wanted, place=source.output_nr)
                source.grad_fn.register_prehook(self._guard(hook))

    def _flowed(
        self, gradients: Sequence[torch.Tensor | None], wanted: _Gradient, place: int
    ) -> None:
        wanted.arrived = True
        gradient = gradients[place]
        if gradient is not None:
            self.add(wanted.name, gradient, site=wanted.site)

    def _flowed_to_base(
        self, gradients: Sequence[torch.Tensor | None], wanted: _Gradient, place: int
    ) -> None:
        gradient = gradients[place]
        if gradient is not None and not wanted.arrived:
            with torch._C._DisableTorchDispatch(), timeline.muted(), torch.no_grad():
                gradient = gradient.reshape(wanted.shape)
            self.add(wanted.name, gradient, site=wanted.site)

    def _top_level(self, module: Module) -> None:
        """With no optimizer, a model that is called again begins a step. A loss is no model."""
        self._fresh = False
        if self.manual or self.has_optimizer:
            return
        owns = names.has_parameters(module)
        self.has_parameters |= owns
        if owns or not self.has_parameters:
            if id(module) in self._called:
                self._end_step()
            self._called.add(id(module))

    def _end_step(self) -> None:
        self._called = set()
        self._state = {}
        self._with_gradient = set()
        self.store.end_step()


def _reshaped_from(tensor: torch.Tensor, first_node: int) -> torch.Tensor | None:
    """The tensor, made in this call, of which it is only another shape, as a `Linear`'s may be."""
    base = tensor._base
    if type(tensor) is not torch.Tensor or base is None or base.grad_fn is None or tensor.is_nested:
        return None
    same = base.dtype is tensor.dtype and base.numel() == tensor.numel()
    dense = tensor.layout is torch.strided and base.is_contiguous() and tensor.is_contiguous()
    return base if same and dense and base.grad_fn._sequence_nr() >= first_node else None


def _parameters(optimizer: Optimizer) -> list[torch.Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]
