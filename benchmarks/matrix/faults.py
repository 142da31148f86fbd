"""Faults that suit several models. Each function takes the path of the module to plant it in."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix.editing import around, forward, on_input, on_output
from matrix.manifest import LOSS, UPDATE
from matrix.optimizers import MisportedOptimizer
from matrix.training import Fault, Training


def scale(path: str, error: float) -> Fault:
    return Fault(f"scale={error:g}", path, on_output(lambda y: y * (1 + error)))


def noise(path: str, error: float) -> Fault:
    """Adds noise whose L2 norm is `error` times the output's. It leaves the random state alone."""

    def add_noise(y: Tensor) -> Tensor:
        unit = torch.randn(y.shape, generator=torch.Generator().manual_seed(0))
        return (y + error * y.detach().float().square().mean().sqrt() * unit).to(y.dtype)

    return Fault(f"noise={error:g}", path, on_output(add_noise))


def activation(name: str, path: str, function: Callable[[Tensor], Tensor]) -> Fault:
    return Fault(name, path, forward(lambda _, x: function(x)))


def dropped_bias(path: str) -> Fault:
    return Fault("dropped-bias", path, forward(lambda self, x: functional.linear(x, self.weight)))


def transposed_weight(path: str) -> Fault:
    """A square weight was loaded from a checkpoint with the other convention."""

    def transpose(module: nn.Module) -> None:
        module.weight.data = module.weight.data.transpose(-1, -2).contiguous()

    return Fault("transposed-weight", path, transpose)


def transposed_product(path: str) -> Fault:
    """The square weight is right, and the code reads it with the other convention."""
    wrong = forward(lambda self, x: functional.linear(x, self.weight.T, self.bias))
    return Fault("transposed-product", path, wrong)


def wrong_row(path: str) -> Fault:
    """The last row repeats the one before it, as from a kernel that mishandles its last tile."""

    def repeat_row(y: Tensor) -> Tensor:
        rows = y.flatten(0, -2)
        return torch.cat([rows[:-1], rows[-2:-1]]).view(y.shape) if len(rows) > 1 else y

    return Fault("wrong-row", path, on_output(repeat_row))


def short_sum(path: str) -> Fault:
    """A linear layer's sums stop one term early."""
    wrong = forward(lambda self, x: functional.linear(x[..., :-1], self.weight[:, :-1], self.bias))
    return Fault("short-sum", path, wrong)


def imprecise_kernel(path: str) -> Fault:
    """The result is rounded to float16 where no operator shows it, as inside a device's kernel."""

    def round_in_place(y: Tensor) -> Tensor:
        values = y.detach().numpy()
        values[...] = values.astype("float16")
        return y

    return Fault("imprecise-kernel", path, on_output(round_in_place), float32_only=True)


def stray_cast(path: str) -> Fault:
    """A float32 module passes its input through bfloat16."""
    return Fault("stray-cast", path, on_input(lambda x: x.bfloat16().float()), float32_only=True)


class _WrongGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        context.function = function
        return x.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.function(gradient), None


def scaled_input_gradient(path: str, factor: float) -> Fault:
    wrong = on_input(lambda x: _WrongGradient.apply(x, lambda gradient: gradient * factor))
    return Fault("scaled-input-gradient", path, wrong, "backward")


def doubled_weight_gradient(path: str) -> Fault:
    """As when a linear layer's gradient is summed over two devices, and should be averaged."""

    def linear(self: nn.Linear, x: Tensor) -> Tensor:
        weight = _WrongGradient.apply(self.weight, lambda gradient: gradient * 2)
        return functional.linear(x, weight, self.bias)

    return Fault("doubled-weight-gradient", path, forward(linear), "backward")


def wrong_derivative(path: str, derivative: Callable[[Tensor], Tensor]) -> Fault:
    """An activation has the right values, and the given derivative."""

    def activate(original: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        slope = derivative(x.detach())
        zero = _WrongGradient.apply(x, lambda gradient: gradient * slope) - x.detach()
        return original(x.detach()) + zero

    return Fault("wrong-derivative", path, around("forward", activate), "backward")


def detached_input(path: str) -> Fault:
    return Fault("detached-input", path, on_input(Tensor.detach), "backward")


def _loss_fault(name: str, loss: Callable[[Tensor, Tensor], Tensor]) -> Fault:
    def apply(training: Training) -> None:
        training.loss = lambda logits, labels: loss(logits.float(), labels)

    return Fault(name, LOSS, apply)


def _update_fault(name: str, apply: Callable[[Training], object]) -> Fault:
    return Fault(name, UPDATE, apply, "update")


def _double_learning_rate(training: Training) -> None:
    training.optimizer_options["lr"] *= 2


def _lower_momentum(training: Training) -> None:
    training.optimizer_options |= (
        {"betas": (0.8, 0.999)} if training.uses_adam else {"momentum": 0.8}
    )


LABEL_SMOOTHING = _loss_fault(
    "label-smoothing", lambda x, labels: functional.cross_entropy(x, labels, label_smoothing=0.1)
)
SHIFTED_LABELS = _loss_fault(
    "shifted-labels", lambda x, labels: functional.cross_entropy(x, labels.roll(1))
)
MISCOUNTED_MEAN = _loss_fault(
    "miscounted-mean",
    lambda x, labels: functional.cross_entropy(x, labels, reduction="sum") / (len(labels) - 1),
)
PADDED_CLASSES = _loss_fault(
    "padded-classes", lambda x, labels: functional.cross_entropy(functional.pad(x, (0, 8)), labels)
)
DOUBLED_LEARNING_RATE = _update_fault("doubled-learning-rate", _double_learning_rate)
OTHER_MOMENTUM = _update_fault("other-momentum", _lower_momentum)
NO_CLIPPING = _update_fault(
    "no-clipping", lambda training: setattr(training, "max_gradient_norm", None)
)
MISPORTED_OPTIMIZER = _update_fault(
    "misported-optimizer", lambda training: setattr(training, "optimizer_class", MisportedOptimizer)
)
