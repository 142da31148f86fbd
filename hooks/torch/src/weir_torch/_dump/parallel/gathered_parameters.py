"""Connects the whole copies that FSDP computes with to the sharded parameters that are dumped."""

from __future__ import annotations

from typing import Any

import torch

from weir_torch._dump import host_copy
from weir_torch._dump.lineage import Lineage
from weir_torch._dump.lineage_tracker import LineageTracker
from weir_torch._dump.parallel import fsdp
from weir_torch._dump.parallel.fallback import or_none
from weir_torch._dump.unobserved import unobserved


class GatheredParameters:
    """Those of one step.

    FSDP moves all of a unit's parameters and gradients through one buffer, so by their operators
    alone each would seem to depend on all the others.
    """

    def __init__(self, lineage: LineageTracker) -> None:
        self.dumped_names: dict[int, str] = {}
        """By the id of each copy, the name of its parameter."""
        self._lineage = lineage
        self._local_gradients: dict[int, tuple[list[Lineage], str]] = {}
        """By the id of each parameter, what was reduced into its gradient, and in which type."""

    def add_copy(self, copy: torch.Tensor, dumped_name: str) -> None:
        self.dumped_names[id(copy)] = dumped_name
        with unobserved():
            self._lineage.make_source(copy, dumped_name, None)

    @or_none
    def before_reduce(self, unit: Any) -> None:
        for parameter, gradients in fsdp.local_gradients(unit):
            with unobserved():
                found = [
                    self._lineage.describe(each)
                    for each in (parameter.grad, *gradients)
                    if each is not None
                ]
            earlier, _ = self._local_gradients.get(id(parameter), ([], None))
            lineages = [*earlier, *(each for each in found if each is not None)]
            self._local_gradients[id(parameter)] = lineages, host_copy.type_name(gradients[-1])

    def describe_gradient(self, parameter: torch.Tensor, gradient: torch.Tensor) -> None:
        """Gives a parameter's gradient its lineage, if backward has just reduced it."""
        local = self._local_gradients.pop(id(parameter), None)
        if local is not None:
            with unobserved():
                self._lineage.set_reduced(gradient, *local)
