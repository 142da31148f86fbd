"""Puts the hook's code into PyTorch, where torch.compile must not take it for the user's.

A frame that Dynamo compiles counts against its limits, and a call that it cannot follow splits the
graph; either could change the program's numbers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch.compiler import is_dynamo_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


def never_compiled(function: Function) -> Function:
    """Dynamo leaves it alone, and all that it calls."""
    return _skip(function, callees=True)


def only_passes_on(function: Function) -> Function:
    """Dynamo leaves it alone, but still compiles what it calls."""
    return _skip(function, callees=False)


def _skip(function: Function, callees: bool) -> Function:
    frames = torch._C._dynamo.eval_frame
    if hasattr(frames, "set_code_exec_strategy"):
        action = frames._FrameAction
        strategy = frames._FrameExecStrategy(
            action.SKIP, action.SKIP if callees else action.DEFAULT
        )
        frames.set_code_exec_strategy(function.__code__, strategy)
    else:
        frames.skip_code(function.__code__)
    return function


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
