"""cuDNN's CTC loss, which computes its gradient in the forward pass."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent

aten = torch.ops.aten


@cpu_equivalent("_cudnn_ctc_loss", "_cudnn_ctc_loss.Tensor")
def _ctc_loss(
    activations: Tensor,
    targets: Tensor,
    input_lengths: Tensor | list[int],
    target_lengths: Tensor | list[int],
    blank: int,
    _deterministic: bool,
    zero_infinity: bool,
) -> tuple[Tensor, Tensor]:
    # cuDNN applies a softmax, which changes nothing if it is given log-probabilities.
    problem = activations.log_softmax(2), targets, _listed(input_lengths), _listed(target_lengths)
    losses, log_alpha = aten._ctc_loss(*problem, blank, zero_infinity)
    ones = torch.ones_like(losses)
    return losses, aten._ctc_loss_backward(ones, *problem, losses, log_alpha, blank, zero_infinity)


def _listed(lengths: Tensor | list[int]) -> list[int]:
    return [int(each) for each in (lengths.flatten() if isinstance(lengths, Tensor) else lengths)]
