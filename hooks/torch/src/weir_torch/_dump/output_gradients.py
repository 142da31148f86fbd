"""Dumps the gradient of a module's output when backward reaches it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch

from weir_torch._dump.tensor_dumper import TensorDumper

Guard = Callable[[Callable[..., None]], Callable[..., None]]
"""Wraps a hook to keep its failure from the program, and to end it with the dump."""


@dataclass(eq=False)
class OutputGradient:
    """The gradient of a module's output, which backward is expected to produce."""

    dumper: TensorDumper
    name: str
    module: str
    site: list[str]
    _arrived: bool = False

    def expect(self, output: torch.Tensor, first_node: int, guard: Guard) -> None:
        """Hooks the output's autograd node, and its base's node as a fallback.

        The fallback is for an in-place operator, which removes a view's node from the graph.
        `first_node` is the sequence number of the first node that the module's call could create.
        """
        index = output.output_nr
        output.grad_fn.register_prehook(guard(lambda given: self._on_gradient(given[index])))
        base = _reshape_base(output, first_node)
        if base is not None:
            at, shape = base.output_nr, output.shape
            base.grad_fn.register_prehook(guard(lambda given: self._on_base(given[at], shape)))

    def _on_gradient(self, gradient: torch.Tensor | None) -> None:
        self._arrived = True
        self._dump(gradient, None)

    def _on_base(self, gradient: torch.Tensor | None, shape: torch.Size) -> None:
        if not self._arrived:
            self._dump(gradient, shape)

    def _dump(self, gradient: torch.Tensor | None, shape: torch.Size | None) -> None:
        if gradient is not None:
            role = "output_gradient"
            self.dumper.add(self.name, gradient, role, self.module, shape=shape, site=self.site)


def _reshape_base(tensor: torch.Tensor, first_node: int) -> torch.Tensor | None:
    """The tensor created in this call of which `tensor` is only a reshape, as in a `Linear`."""
    base = tensor._base
    if type(tensor) is not torch.Tensor or base is None or base.grad_fn is None or tensor.is_nested:
        return None
    same = base.dtype is tensor.dtype and base.numel() == tensor.numel()
    dense = tensor.layout is torch.strided and base.is_contiguous() and tensor.is_contiguous()
    return base if same and dense and base.grad_fn._sequence_nr() >= first_node else None
