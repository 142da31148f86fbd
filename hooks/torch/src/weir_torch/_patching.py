"""Puts the hook's code into PyTorch, where torch.compile must not take it for the user's.

A frame that Dynamo compiles counts against its limits, and a call that it cannot follow splits the
graph; either could change the program's numbers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch.compiler import is_dynamo_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_frames = torch._C._dynamo.eval_frame
_HAS_STRATEGIES = hasattr(_frames, "set_code_exec_strategy")


def never_compiled(function: Function) -> Function:
    """Dynamo leaves it alone, and all that it calls."""
    _skip(function, callees=True)
    return function if _HAS_STRATEGIES else _with_dynamo_off(function)


def only_passes_on(function: Function) -> Function:
    """Dynamo leaves it alone, but still compiles what it calls."""
    _skip(function, callees=False)
    return function


def _skip(function: Callable[..., Any], callees: bool) -> None:
    if _HAS_STRATEGIES:
        action = _frames._FrameAction
        strategy = _frames._FrameExecStrategy(
            action.SKIP, action.SKIP if callees else action.DEFAULT
        )
        _frames.set_code_exec_strategy(function.__code__, strategy)
    else:
        _frames.skip_code(function.__code__)


def _with_dynamo_off(function: Function) -> Function:
    """Before PyTorch 2.7, skipping a function does not skip what it calls."""
    set_callback, is_compiling = _frames.set_eval_frame, is_dynamo_compiling

    @functools.wraps(function)
    @only_passes_on
    def uncompiled(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        callback = set_callback(None)
        try:
            return function(*args, **kwargs)
        finally:
            set_callback(callback)

    return cast(Function, uncompiled)


def surround(
    owner: object,
    name: str,
    before: Callable[..., None] | None = None,
    after: Callable[..., None] | None = None,
) -> None:
    """Tells `before` a function's arguments, and `after` its result and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    @only_passes_on
    def surrounded(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return original(*args, **kwargs)
        if before is not None:
            before(*args, **kwargs)
        result = original(*args, **kwargs)
        if after is not None:
            after(result, *args, **kwargs)
        return result

    setattr(owner, name, surrounded)
