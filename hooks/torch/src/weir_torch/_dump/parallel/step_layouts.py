"""Knows how the parameters of one dumped step are spread over the ranks."""

from __future__ import annotations

import os.path
from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from torch.nn import Module

from weir_torch import _naming
from weir_torch._dump.host_copy import has_values
from weir_torch._dump.parallel import ddp, dtensors, fsdp, pipelines
from weir_torch._dump.parallel.data_group import DataGroup
from weir_torch._dump.parallel.fallback import or_none
from weir_torch._dump.parallel.instances import is_distributed
from weir_torch._dump.parallel.layout import Layout, Mesh, whole


class StepLayouts:
    """It keeps the parameters that it is given alive, so each step has a new one."""

    def __init__(self) -> None:
        self._groups: dict[int, DataGroup] = {}
        """By the id of each of their parameters."""
        self._has_process_group = False
        self._used_groups: dict[DataGroup, None] = {}
        self._tensor_peers: dict[tuple[int, ...], None] = {}
        self._replicated_over: dict[int, Mesh] = {}
        """By the id of a parameter, ranks that hold it too although nothing says so."""
        self._stages: list[dict[str, object]] = []

    @or_none
    def find_wrappers(self) -> None:
        """Call it before adding parameters, since the program may have wrapped another model."""
        if is_distributed():
            self._has_process_group = True
            for group in (*ddp.groups(), *fsdp.groups()):
                self._groups |= dict.fromkeys(map(id, group.parameters), group)

    @or_none
    def find_stages(self, names: _naming.ModuleNames) -> None:
        """Call it as the step runs, since the process group may be gone by the step's end."""
        if is_distributed():
            self._has_process_group = True
            self._stages = pipelines.describe(names.known_path)

    @or_none
    def find_tensor_peers(self, model: Module, originals: Mapping[int, torch.Tensor]) -> None:
        """Finds the ranks that split a model's weights and not its batch.

        A plan for tensor parallelism leaves some parameters plain. Those of a normalization layer
        are taken for replicas. Any other may be an expert that each rank has its own of.
        """
        meshes: dict[tuple[int, ...], Mesh] = {}
        of_norms: list[int] = []
        for module in Module.modules(model) if is_distributed() else ():
            for _, each in module._parameters.items():
                parameter = originals.get(id(each), each)
                if parameter is not None and has_values(parameter):
                    meshes |= {mesh.members: mesh for mesh in self._tensor_meshes(parameter)}
                    if "Norm" in _naming.class_name(module):
                        of_norms.append(id(parameter))
        self._tensor_peers |= dict.fromkeys(meshes)
        if len(meshes) == 1:
            self._replicated_over |= dict.fromkeys(of_norms, *meshes.values())

    def add_parameter(self, parameter: torch.Tensor) -> Layout | None:
        """Notes that the step uses a parameter or a buffer, and returns its layout."""
        group = self._groups.get(id(parameter))
        if group is not None:
            self._used_groups[group] = None
        return self.of(parameter, parameter)

    @or_none
    def of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool = False
    ) -> Layout | None:
        """The layout of a parameter, of its gradient, or of a tensor of its optimizer's state."""
        group = self._groups.get(id(parameter))
        if group is None:
            stated = dtensors.layout_of(dtensors.spec_of(tensor))
        else:
            stated = group.layout_of(parameter, tensor, is_gradient)
        mesh = self._replicated_over.get(id(parameter))
        if mesh is None or (stated is None and group is not None):
            return stated
        spread = (stated or whole(tensor.shape)).across(mesh)
        return spread if spread.mesh.is_valid() else stated

    def _tensor_meshes(self, parameter: torch.Tensor) -> Iterator[Mesh]:
        """Each dimension along which a parameter is spread, apart from the data-parallel ones."""
        layout, group = self.of(parameter, parameter), self._groups.get(id(parameter))
        if layout is not None:
            mesh, data_peers = layout.mesh, set(() if group is None else group.ranks)
            for dimension, name in enumerate(mesh.names):
                peers = mesh.peers(dimension)
                if len(peers) > 1 and not data_peers.issuperset(peers):
                    yield Mesh((name,), (len(peers),), peers, mesh.rank)

    def to_json(self, names: _naming.ModuleNames) -> dict[str, object] | None:
        """What `parallel` holds in a step's set-up, or None if there is no process group."""
        if not self._has_process_group:
            return None
        alike: dict[tuple[object, ...], list[DataGroup]] = {}
        for group in self._used_groups:
            key = group.kind, tuple(group.ranks), *group.details().items()
            alike.setdefault(key, []).append(group)
        fields = {
            "data": [_describe(groups, names) for groups in alike.values()],
            "tensor": list(self._tensor_peers),
            "stages": self._stages,
        }
        return {name: value for name, value in fields.items() if value}


def _describe(groups: Sequence[DataGroup], names: _naming.ModuleNames) -> dict[str, object]:
    """One entry for all the units of a model, of which FSDP has one for each layer."""
    first = groups[0]
    paths = [path.split(".") for path in _paths(groups, names)]
    module = ".".join(os.path.commonprefix(paths))
    return {"kind": first.kind, "module": module, "ranks": first.ranks, **first.details()}


def _paths(groups: Iterable[DataGroup], names: _naming.ModuleNames) -> list[str]:
    found = (names.known_path(module) for group in groups for module in group.modules)
    return [path for path in found if path is not None]
