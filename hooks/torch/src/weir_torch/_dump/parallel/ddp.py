"""Describes the replicas of DistributedDataParallel, which `replicate` also uses."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch._dump.parallel import dtensors, layout
from weir_torch._dump.parallel.data_group import DataGroup
from weir_torch._dump.parallel.fallback import or_none
from weir_torch._dump.parallel.instances import LiveInstances
from weir_torch._dump.parallel.layout import Layout, Mesh
from weir_torch._naming import ModuleNames, join
from weir_torch._patching import intercept, never_compiled

_wrappers = LiveInstances("DistributedDataParallel", "torch.nn.parallel.distributed")
_replicates = LiveInstances("_ReplicateState", "torch.distributed._composable.replicate")
_averagers = (
    LiveInstances("ModelAverager", "torch.distributed.algorithms.model_averaging.averagers"),
    LiveInstances("LocalSGD", "accelerate.local_sgd"),
)


@dataclass
class _Usage:
    """How the program has called one wrapper."""

    forward: str = "none"
    """Whether the step's last pass with gradients was `synchronized`, or under `no_sync`."""
    has_joined: bool = False
    local_weights: Sequence[tuple[torch.nn.Module, str, torch.Tensor]] = ()


_usages: weakref.WeakKeyDictionary[Any, _Usage] = weakref.WeakKeyDictionary()


def watch(on_forward: Callable[..., None]) -> None:
    """`on_forward` is called as a wrapper starts a pass, with its parameters broadcast."""

    def patch(cls: type) -> None:
        intercept(cls, "_pre_forward", before=_note_forward, after=on_forward)

    _wrappers.watch(patch)
    for each in (_replicates, *_averagers):
        each.watch()


def end_step() -> None:
    for usage in _usages.values():
        usage.forward = "none"


def groups() -> list[DataGroup]:
    replicated = {id(each._ddp): each.module for each in _replicates.all() if hasattr(each, "_ddp")}
    found: list[DataGroup] = []
    for wrapper in _wrappers.all():
        try:
            mesh = Mesh.of_group("data", wrapper.process_group)
        except (KeyError, ValueError):  # its process group has been destroyed
            continue
        found.append(_Replicas(wrapper, replicated.get(id(wrapper), wrapper.module), mesh))
    return found


@or_none
def detached_parameters(names: ModuleNames) -> list[tuple[str, torch.Tensor]]:
    """The tensor-parallel weights under DDP, which its first pass takes out of their modules."""
    return [
        (join(path, name), parameter)
        for usage in list(_usages.values())
        for module, name, parameter in usage.local_weights
        if (path := names.known_path(module)) is not None
    ]


@or_none
def awaiting_broadcast() -> set[int]:
    """The ids of the parameters that `replicate` will only make equal in its first pass."""
    waiting = [each._init_args[0] for each in _replicates.all() if each._init_args]
    return {id(parameter) for module in waiting for parameter in module.parameters()}


def _usage_of(wrapper: Any) -> _Usage:
    if wrapper not in _usages:
        weights = [
            (module, name, parameter)
            for module in wrapper.module.modules()
            for name, parameter in module._parameters.items()
            if hasattr(parameter, "_st_info")
        ]
        _usages[wrapper] = _Usage(local_weights=weights)
    return _usages[wrapper]


@never_compiled
@or_none
def _note_forward(wrapper: Any, /, *_: object, **__: object) -> None:
    usage = _usage_of(wrapper)
    usage.has_joined |= wrapper._join_config.enable
    if torch.is_grad_enabled():
        usage.forward = "synchronized" if wrapper.require_backward_grad_sync else "no_sync"


class _Replicas(DataGroup):
    def __init__(self, wrapper: Any, module: torch.nn.Module, mesh: Mesh) -> None:
        parameters = [*wrapper._module_parameters, *wrapper._delay_all_reduce_params]
        super().__init__("ddp", mesh.members, [module], parameters)
        self._mesh = mesh
        self._usage = _usage_of(wrapper)
        self._hook = next((_name_of(hook) for hook, _ in getattr(wrapper, "_comm_hooks", ())), None)
        averages = any(each.all() for each in _averagers)
        self._is_local_sgd = averages or self._hook == "post_localSGD_hook"

    def layout_of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool
    ) -> Layout | None:
        inner = super().layout_of(parameter, tensor, is_gradient)
        if inner is None and tensor.shape == parameter.shape:
            # DDP holds a tensor-parallel weight as its local tensor, with the rest attached.
            inner = dtensors.layout_of(getattr(parameter, "_st_info", None))
        if self._is_local_sgd:
            return inner
        is_local = is_gradient and self._usage.forward == "no_sync"
        spread = (inner or layout.whole(tensor.shape)).across(
            self._mesh, "avg" if is_local else None
        )
        return spread if spread.mesh.is_valid() else inner

    def details(self) -> dict[str, object]:
        optional = {
            "hook": self._hook,
            "join": self._usage.has_joined,
            "local_sgd": self._is_local_sgd,
        }
        return {"forward": self._usage.forward} | {
            name: value for name, value in optional.items() if value
        }


def _name_of(hook: Any) -> str:
    function = getattr(hook, "func", hook)
    return str(getattr(function, "__name__", type(function).__name__))
