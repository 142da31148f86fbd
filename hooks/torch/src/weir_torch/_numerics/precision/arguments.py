"""An operator's arguments and results, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from torch import Tensor

Arguments = dict[str, Any]
"""Every argument of the schema, defaults included, in its order."""

Results = dict[str, Tensor]
"""The tensors that a call returned or updated.

A returned one is under its position, such as "0" or "3[1]", and an updated one under its argument's
name, such as "running_mean" or "self[0]".
"""


class NotRecomputableError(Exception):
    """A call cannot be checked. The message gives the reason, which the run's summary shows."""


def bind(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
    return {
        each.name: args[position]
        if position < len(args)
        else kwargs.get(each.name, each.default_value)
        for position, each in enumerate(operator._schema.arguments)
    }


def unbind(operator: Any, arguments: Arguments) -> tuple[list[Any], dict[str, Any]]:
    declared = operator._schema.arguments
    return (
        [arguments[each.name] for each in declared if not each.kwarg_only],
        {each.name: arguments[each.name] for each in declared if each.kwarg_only},
    )


def map_values(function: Callable[[str, Any], Any], arguments: Arguments) -> Arguments:
    """Applies a function to each argument's name and value, or to each item of a list."""
    return {
        name: [function(name, each) for each in value]
        if isinstance(value, (list, tuple))
        else function(name, value)
        for name, value in arguments.items()
    }


def map_tensors(function: Callable[[str, Tensor], Tensor], arguments: Arguments) -> Arguments:
    return map_values(
        lambda name, value: function(name, value) if isinstance(value, Tensor) else value, arguments
    )


def tensors_in(arguments: Arguments) -> Iterator[tuple[str, Tensor]]:
    """Each tensor, with the name of the argument that holds it."""
    for name, value in arguments.items():
        for each in value if isinstance(value, (list, tuple)) else (value,):
            if isinstance(each, Tensor):
                yield name, each


def first_tensor(arguments: Arguments) -> Tensor:
    return next(tensors_in(arguments))[1]


def is_inexact(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def results_of(returned: Any, updated: Arguments) -> Results:
    values = returned if isinstance(returned, tuple) else (returned,)
    results = dict(_by_key({str(position): each for position, each in enumerate(values)}))
    identities = set(map(id, results.values()))
    return results | {key: each for key, each in _by_key(updated) if id(each) not in identities}


def _by_key(values: Arguments) -> Iterator[tuple[str, Tensor]]:
    for name, value in values.items():
        if isinstance(value, Tensor):
            yield name, value
        elif isinstance(value, (list, tuple)):
            for index, each in enumerate(value):
                if isinstance(each, Tensor):
                    yield f"{name}[{index}]", each
