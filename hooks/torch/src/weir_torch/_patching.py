"""Patches the hook's code into PyTorch, and hides that code from torch.compile.

A frame that Dynamo compiles counts against its limits, and a call that it cannot trace breaks the
graph. Either could change the program's results.
"""

from __future__ import annotations

import ctypes
import functools
import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch.compiler import is_dynamo_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_IMMUTABLE_TYPE = 1 << 8
"""CPython's `Py_TPFLAGS_IMMUTABLETYPE`."""

_eval_frame = torch._C._dynamo.eval_frame
_HAS_STRATEGIES = hasattr(_eval_frame, "set_code_exec_strategy")


def never_compiled(function: Function) -> Function:
    """Makes Dynamo skip the function and everything that it calls."""
    _skip_in_dynamo(function, callees=True)
    return function if _HAS_STRATEGIES else _with_dynamo_off(function)


def only_callees_compiled(function: Function) -> Function:
    """Makes Dynamo skip the function's own frame, but still compile what it calls."""
    _skip_in_dynamo(function, callees=False)
    return function


def _skip_in_dynamo(function: Callable[..., Any], callees: bool) -> None:
    if _HAS_STRATEGIES:
        action = _eval_frame._FrameAction
        strategy = _eval_frame._FrameExecStrategy(
            action.SKIP, action.SKIP if callees else action.DEFAULT
        )
        _eval_frame.set_code_exec_strategy(function.__code__, strategy)
    else:
        _eval_frame.skip_code(function.__code__)


def _with_dynamo_off(function: Function) -> Function:
    """Turns Dynamo off during each call. Before PyTorch 2.7, a skip does not cover the callees."""
    set_callback, is_compiling = _eval_frame.set_eval_frame, is_dynamo_compiling

    @functools.wraps(function)
    @only_callees_compiled
    def uncompiled(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return function(*args, **kwargs)
        callback = set_callback(None)
        try:
            return function(*args, **kwargs)
        finally:
            set_callback(callback)

    return cast(Function, uncompiled)


def intercept(
    owner: object,
    name: str,
    before: Callable[..., None] | None = None,
    after: Callable[..., None] | None = None,
    failed: Callable[..., None] | None = None,
) -> None:
    """Replaces the function `owner.name` with one that calls `before` and `after` around it.

    `before` receives the function's arguments. `after` receives its result and then its arguments.
    If it raises a `RuntimeError`, `failed` receives its arguments instead.
    """
    original = getattr(owner, name)

    @functools.wraps(original)
    @only_callees_compiled
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return original(*args, **kwargs)
        if before is not None:
            before(*args, **kwargs)
        try:
            result = original(*args, **kwargs)
        except RuntimeError:
            if failed is not None:
                failed(*args, **kwargs)
            raise
        if after is not None:
            after(result, *args, **kwargs)
        return result

    _replace_attribute(owner, name, intercepted)


def _replace_attribute(owner: object, name: str, value: object) -> None:
    """Also works on a class that C defines as immutable, such as `torch.Event`."""
    if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE:
        [attributes] = gc.get_referents(vars(owner))  # the dictionary behind the read-only view
        attributes[name] = value
        ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(owner)
    else:
        setattr(owner, name, value)
