"""Changes the code of one module object, and leaves its class and its attributes as they are."""

from collections.abc import Callable
from types import MethodType
from typing import Any

from torch import Tensor, nn

from matrix.training import Training

Edit = Callable[[nn.Module], None]


def method(name: str, function: Callable[..., Any]) -> Edit:
    """Replaces a method. `function` takes the module as its first argument."""
    return lambda module: setattr(module, name, MethodType(function, module))


def forward(function: Callable[..., Any]) -> Edit:
    return method("forward", function)


def around(name: str, function: Callable[..., Any]) -> Edit:
    """Wraps a method. `function` takes the original method as its first argument."""

    def edit(module: nn.Module) -> None:
        original = getattr(module, name)
        setattr(module, name, lambda *args, **kwargs: function(original, *args, **kwargs))

    return edit


def on_input(function: Callable[[Tensor], Tensor]) -> Edit:
    return around("forward", lambda original, x, *rest: original(function(x), *rest))


def on_output(function: Callable[[Any], Any]) -> Edit:
    return around("forward", lambda original, *args, **kwargs: function(original(*args, **kwargs)))


def attribute(name: str, value: object) -> Edit:
    """Sets an attribute, which is the one kind of edit that a dump can record."""
    return lambda module: setattr(module, name, value)


def every(module_class: type[nn.Module], edit: Edit) -> Callable[[Training], None]:
    def apply(training: Training) -> None:
        for module in training.model.modules():
            if isinstance(module, module_class):
                edit(module)

    return apply
