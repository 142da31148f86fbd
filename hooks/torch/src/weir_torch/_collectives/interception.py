"""Runs a handler around one of PyTorch's functions, and keeps its exceptions from the program.

A handler is a generator. It runs up to its `yield` before the function, and to its end afterwards,
whether the function returned or raised. One that has nothing more to do returns without a `yield`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from weir_torch._collectives import recorder
from weir_torch._collectives.recorder import CollectiveRecorder
from weir_torch._patching import never_compiled, only_callees_compiled
from weir_torch._signals import defers_signals


@dataclass(slots=True)
class Invocation:
    """One call of the function. A handler may replace its arguments."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any = None
    error: BaseException | None = None

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)


Steps = Iterator[None]
Handler = Callable[[CollectiveRecorder, Invocation], Steps]


def surrounded(function: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    @functools.wraps(function)
    @only_callees_compiled
    def handled(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or (current := recorder.current) is None:
            return function(*args, **kwargs)
        invocation, steps = _prepare(handler, current, args, kwargs)
        try:
            _advance(current, steps)
            invocation.result = function(*invocation.args, **invocation.kwargs)
            return invocation.result
        except BaseException as error:
            invocation.error = error
            raise
        finally:
            _advance(current, steps)
            invocation.error = None  # its traceback leads back here, and would keep tensors alive

    return handled


@never_compiled
def _prepare(
    handler: Handler, current: CollectiveRecorder, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Invocation, Steps]:
    invocation = Invocation(args, kwargs)
    return invocation, handler(current, invocation)


@never_compiled
@defers_signals
def _advance(current: CollectiveRecorder, steps: Steps) -> None:
    try:
        with torch._C.DisableTorchFunction():
            next(steps, None)
    except Exception as failure:
        current.handle_failure(failure)


def surround(owner: object, name: str, handler: Handler) -> None:
    """Replaces `owner.name`, if this release of PyTorch has it."""
    if hasattr(owner, name):
        setattr(owner, name, surrounded(getattr(owner, name), handler))


def surround_for_exact_type(owner: type, name: str, handler: Handler) -> None:
    """Replaces a method, except in subclasses, where pybind11 would take it for an override."""
    if name in vars(owner):
        method = surrounded(getattr(owner, name), handler)
        setattr(owner, name, _ExactTypeMethod(owner, vars(owner)[name], method))


class _ExactTypeMethod:
    def __init__(self, owner: type, original: Any, replacement: Any) -> None:
        self._owner = owner
        self._original = original
        self._replacement = replacement

    @only_callees_compiled
    def __get__(self, instance: object, owner: type) -> Any:
        method = self._replacement if owner is self._owner else self._original
        return method.__get__(instance, owner)
