"""Describes the shards of `fully_shard`, and of the older FullyShardedDataParallel."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from weir_torch._dump.parallel import dtensors, layout
from weir_torch._dump.parallel.data_group import DataGroup
from weir_torch._dump.parallel.fallback import or_none
from weir_torch._dump.parallel.instances import LiveInstances
from weir_torch._dump.parallel.layout import Layout, Mesh
from weir_torch._patching import intercept

_PACKAGES = ("torch.distributed.fsdp._fully_shard", "torch.distributed._composable.fsdp")
_parameters = LiveInstances("FSDPParam", *(f"{each}._fsdp_param" for each in _PACKAGES))
_units = LiveInstances("FSDPParamGroup", *(f"{each}._fsdp_param_group" for each in _PACKAGES))
_flat_wrappers = LiveInstances(
    "FullyShardedDataParallel", "torch.distributed.fsdp.fully_sharded_data_parallel"
)


def watch(on_gathered: Callable[..., None], before_reduce: Callable[..., None]) -> None:
    """`on_gathered` is given None and a parameter's state. `before_reduce` is given a unit."""
    _parameters.watch(lambda cls: intercept(cls, "to_unsharded", after=on_gathered))
    _units.watch(lambda cls: intercept(cls, "post_backward", before=before_reduce))
    _flat_wrappers.watch(partial(_watch_flat_parameters, on_gathered))


def _watch_flat_parameters(on_gathered: Callable[..., None], _: type) -> None:
    handle = sys.modules["torch.distributed.fsdp._flat_param"].FlatParamHandle
    intercept(handle, "_use_unsharded_views", after=on_gathered)


def groups() -> list[DataGroup]:
    found: list[DataGroup] = []
    for unit in _units.all():
        mesh = dtensors.mesh_of(unit.mesh_info.mesh) if unit.fsdp_params else None
        if mesh is not None:
            found.append(_Shards(unit, mesh))
    for wrapper in _flat_wrappers.all():
        if wrapper._handle is not None:
            try:
                found.append(_FlatShards(wrapper))
            except (KeyError, ValueError):  # its process group has been destroyed
                continue
    return found


@or_none
def gathered_copies(state: Any) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """The sharded parameters that were just gathered, each with its whole copy."""
    if not hasattr(state, "flat_param"):
        return [(state.sharded_param, state._unsharded_param)]
    places = zip(state.flat_param._params or (), state.flat_param._param_infos, strict=False)
    return [(each, getattr(place.module, place.param_name)) for each, place in places]


def local_gradients(unit: Any) -> Iterator[tuple[torch.Tensor, list[torch.Tensor]]]:
    """Each sharded parameter that is about to get a gradient, and this rank's terms of that."""
    for state in unit.fsdp_params if unit.reduce_grads else ():
        latest = getattr(getattr(state, "_unsharded_param", None), "grad", None)
        terms = [each for each in (latest, state.unsharded_accumulated_grad) if each is not None]
        if terms:
            yield state.sharded_param, terms


@or_none
def sharded_originals() -> dict[int, torch.Tensor]:
    """By the id of each copy that may take a sharded parameter's place, that parameter."""
    return {
        id(copy): each.sharded_param
        for each in _parameters.all()
        for name in ("_unsharded_param", "_sharded_post_forward_param")
        if (copy := getattr(each, name, None)) is not None
    }


class _Shards(DataGroup):
    def __init__(self, unit: Any, mesh: Mesh) -> None:
        modules = unit.modules if hasattr(unit, "modules") else [unit.module]
        parameters = [each.sharded_param for each in unit.fsdp_params]
        super().__init__("fsdp", mesh.members, modules, parameters)
        leads_mesh = not getattr(unit.mesh_info, "is_spmd_mesh", False)
        self._leading_dimensions = len(mesh.sizes) if leads_mesh else 0

    def layout_of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool
    ) -> Layout | None:
        return dtensors.layout_of(dtensors.spec_of(tensor), self._leading_dimensions)


class _FlatShards(DataGroup):
    """With `use_orig_params`, a parameter is the range of its elements that is in the rank's shard.

    Without it there is only the flat parameter, which has no counterpart on one device.
    """

    def __init__(self, wrapper: Any) -> None:
        self._wrapper = wrapper
        self._mesh = Mesh.of_group("shard", wrapper.process_group)
        replicas = getattr(wrapper, "_inter_node_pg", None)
        self._replicas = None if replicas is None else Mesh.of_group("replicate", replicas)
        self._all = self._mesh if self._replicas is None else self._replicas.times(self._mesh)
        flat = wrapper._handle.flat_param
        originals = flat._params or ()
        parts = zip(originals, flat._shapes, flat._shard_param_infos, strict=False)
        self._parts = {id(each): (tuple(shape), part) for each, shape, part in parts}
        super().__init__("fsdp1", self._all.members, [wrapper], [flat, *originals])

    def layout_of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool
    ) -> Layout | None:
        if id(parameter) not in self._parts or not self._all.is_valid():
            return None
        shape, part = self._parts[id(parameter)]
        handle = self._wrapper._handle
        is_local = is_gradient and not self._wrapper._sync_gradients
        if is_local or not handle.uses_sharded_strategy:
            spread = layout.whole(shape).across(self._all, "avg" if is_local else None)
            return spread if tensor.shape == shape else None
        if tensor.shape == shape and not handle.is_sharded(handle.flat_param):
            return layout.whole(shape).across(self._all)
        ranges = [(part.intra_param_start_idx, part.numel_in_shard)] if part.in_shard else []
        if tensor.shape != (sum(length for _, length in ranges),):
            return None
        shard = Layout(self._mesh, shape, {0: 0}, {0: ranges}, flat=True)
        return shard if self._replicas is None else shard.across(self._replicas)
