"""The interface of whatever spreads a model's parameters over data-parallel ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import Module

from weir_torch._dump.parallel import dtensors
from weir_torch._dump.parallel.layout import Layout


@dataclass(eq=False)
class DataGroup:
    """Some parameters, and the ranks that train them on different batches."""

    kind: str
    ranks: Sequence[int]
    modules: Sequence[Module]
    """The outermost modules that hold the parameters."""
    parameters: Sequence[torch.Tensor]

    def layout_of(
        self, parameter: torch.Tensor, tensor: torch.Tensor, is_gradient: bool
    ) -> Layout | None:
        """The layout of a parameter, of its gradient, or of a tensor of its optimizer's state."""
        return dtensors.layout_of(dtensors.spec_of(tensor))

    def details(self) -> dict[str, object]:
        """More fields for its entry in the step's set-up."""
        return {}
