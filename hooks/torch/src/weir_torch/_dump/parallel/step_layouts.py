"""Knows how the parameters of one dumped step are spread over the ranks."""

from __future__ import annotations

import os.path
from collections.abc import Iterable, Sequence

import torch

from weir_torch import _naming
from weir_torch._dump.parallel import ddp, dtensors, fsdp, pipelines
from weir_torch._dump.parallel.data_group import DataGroup
from weir_torch._dump.parallel.instances import is_distributed
from weir_torch._dump.parallel.layout import Layout


class StepLayouts:
    """It keeps the parameters that it is given alive, so each step has a new one."""

    def __init__(self) -> None:
        self._groups: dict[int, DataGroup] = {}
        """By the id of each of their parameters."""
        self._used_groups: dict[DataGroup, None] = {}
        self._tensor_peers: dict[tuple[int, ...], None] = {}
        self._stages: list[dict[str, object]] = []

    def find_wrappers(self) -> None:
        """Call it before adding parameters, since the program may have wrapped another model."""
        if is_distributed():
            for group in (*ddp.groups(), *fsdp.groups()):
                self._groups |= dict.fromkeys(map(id, group.parameters), group)

    def find_stages(self, names: _naming.ModuleNames) -> None:
        """Call it as the step runs, since the process group may be gone by the step's end."""
        if is_distributed():
            self._stages = pipelines.describe(names.known_path)

    def add_parameter(self, parameter: torch.Tensor) -> Layout | None:
        """Notes that the step uses a parameter or a buffer, and returns its layout."""
        layout = self.of(parameter, parameter)
        group = self._groups.get(id(parameter))
        if group is not None:
            self._used_groups[group] = None
        if layout is not None:
            data_peers = set(() if group is None else group.ranks)
            for peers in map(layout.mesh.peers, range(len(layout.mesh.sizes))):
                if len(peers) > 1 and not data_peers.issuperset(peers):
                    self._tensor_peers[peers] = None
        return layout

    def of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool = False
    ) -> Layout | None:
        """The layout of a parameter, of its gradient, or of a tensor of its optimizer's state."""
        group = self._groups.get(id(parameter))
        if group is None:
            return dtensors.layout_of(dtensors.spec_of(tensor))
        return group.layout_of(parameter, tensor, is_gradient)

    def to_json(self, names: _naming.ModuleNames) -> dict[str, object]:
        """What `parallel` holds in a step's set-up. It is empty on one device."""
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
