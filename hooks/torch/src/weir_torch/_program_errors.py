"""Distinguishes the program's exceptions, which must reach it, from the hook's, which must not.

Two kinds of the program's exceptions can be raised while the hook's code runs: the error of an
operator that torch_npu's task queue ran later, and whatever a signal handler raises. Each is
recognized by a marker function in its traceback.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

was_interrupted = False
"""Whether a signal handler has raised, as the one for Ctrl-C does."""


def call_through_task_queue(call: Callable[[], Result]) -> Result:
    """Marks a call that may raise an earlier operator's error, which torch_npu raises only once."""
    return call()


def run_signal_handler(handler: Callable[..., object], *arguments: object) -> None:
    """Calls a signal handler from a marker frame, which works for any kind of callable."""
    global was_interrupted
    try:
        handler(*arguments)
    except BaseException:
        was_interrupted = True
        raise


def is_from_task_queue(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and _passed_through(error, call_through_task_queue)


def is_from_signal_handler(error: BaseException) -> bool:
    return _passed_through(error, run_signal_handler)


def belongs_to_program(error: BaseException) -> bool:
    return is_from_task_queue(error) or is_from_signal_handler(error)


def _passed_through(error: BaseException, function: Callable[..., object]) -> bool:
    code = function.__code__
    return any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))
