"""Optimizers as a port would write them, with PyTorch's names for their options and state."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class HandWrittenOptimizer(torch.optim.Optimizer):
    """AdamW if the options have `betas`, and otherwise SGD with momentum."""

    def __init__(self, parameters: Iterable[Tensor], **options: Any) -> None:
        super().__init__(parameters, options)

    def step(self) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                update = self._adam_update if "betas" in group else self._momentum_update
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        parameter -= group["lr"] * update(parameter, group)

    def bias_correction(self, beta: float, step: int) -> float:
        return 1 - beta**step

    def velocity(self, previous: Tensor, gradient: Tensor, momentum: float) -> Tensor:
        return momentum * previous + gradient

    def _adam_update(self, parameter: Tensor, group: dict[str, Any]) -> Tensor:
        state, gradient, (beta1, beta2) = self.state[parameter], parameter.grad, group["betas"]
        state["step"] = state.get("step", torch.tensor(0.0)) + 1
        state["exp_avg"] = beta1 * state.get("exp_avg", 0) + (1 - beta1) * gradient
        state["exp_avg_sq"] = beta2 * state.get("exp_avg_sq", 0) + (1 - beta2) * gradient.square()
        mean = state["exp_avg"] / self.bias_correction(beta1, int(state["step"]))
        square = state["exp_avg_sq"] / self.bias_correction(beta2, int(state["step"]))
        return mean / (square.sqrt() + group["eps"]) + group["weight_decay"] * parameter

    def _momentum_update(self, parameter: Tensor, group: dict[str, Any]) -> Tensor:
        state = self.state[parameter]
        previous = state.get("momentum_buffer", 0)
        state["momentum_buffer"] = self.velocity(previous, parameter.grad, group["momentum"])
        return state["momentum_buffer"]


class MisportedOptimizer(HandWrittenOptimizer):
    """Adam without its bias correction, or momentum as a moving average. No option shows either."""

    def bias_correction(self, beta: float, step: int) -> float:
        return 1

    def velocity(self, previous: Tensor, gradient: Tensor, momentum: float) -> Tensor:
        return momentum * previous + (1 - momentum) * gradient
