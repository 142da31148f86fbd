"""Finds the parameter that an operator of the update works for, since it runs in no module."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor
from torch._C import _has_storage
from torch.optim import Optimizer

from weir_torch import _naming
from weir_torch._dump import host_copy
from weir_torch._dump.recorder import StepTensor
from weir_torch._trace.byte_ranges import data_ptr

_ATTRIBUTE = "_weir_owner"


class Owner(NamedTuple):
    """How the names of a parameter's operators start, and the path of its module."""

    prefix: str
    module: str | None


SEVERAL = Owner("update", None)
"""The owner of what is computed from several parameters, as the norm of all gradients is."""


class ParameterOwners:
    """The owners of one update's tensors: parameters, gradients, state and their temporaries."""

    def __init__(self, parameters: Sequence[StepTensor], optimizer: Optimizer | None) -> None:
        self._by_address: dict[int, Owner] = {}
        """Not by storage, since parameters and their gradients may be parts of flat buffers."""
        self._update = object()
        states = {} if optimizer is None else optimizer.state
        for each in parameters:
            owner = Owner(f"{each.name}.update", each.module)
            gradient = each.tensor.grad if each.tensor.is_leaf else None
            held = [each.tensor, gradient, states.get(each.tensor)]
            for _, tensor in _naming.stored_tensors_in("", held):
                for part in filter(_has_storage, host_copy.plain_parts(tensor)):
                    self._by_address[data_ptr(part)] = owner

    def follow(self, reads: Sequence[Tensor], writes: Sequence[Tensor]) -> Owner | None:
        """The owner of an operator's inputs, if they have one. It then owns the results too."""
        owners = {owner for each in reads if (owner := self._owner_of(each)) is not None}
        if not owners:
            return None
        owners.discard(SEVERAL)
        owner = owners.pop() if len(owners) == 1 else SEVERAL
        for tensor in filter(_has_storage, writes):
            setattr(tensor.untyped_storage(), _ATTRIBUTE, (self._update, owner))
        return owner

    def _owner_of(self, tensor: Tensor) -> Owner | None:
        if not _has_storage(tensor) or not tensor.numel():
            return None
        update, owner = getattr(tensor.untyped_storage(), _ATTRIBUTE, (None, None))
        return self._by_address.get(data_ptr(tensor), owner if update is self._update else None)
