"""Tells the program's own exceptions, which must reach it, from faults of the hook, which must not.

Two kinds can be raised while the hook's code is running: the error of an operator that torch_npu's
task queue ran later, and whatever a signal handler raises.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def through_task_queue(call: Callable[[], Result]) -> Result:
    """Marks a call that may be given an earlier operator's error, which is thrown only once."""
    return call()


def run_signal_handler(handler: Callable[..., object], *arguments: object) -> None:
    """Marks what one raises, whatever kind of callable it is."""
    handler(*arguments)


def is_from_task_queue(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and _passed_through(error, through_task_queue)


def is_from_signal_handler(error: BaseException) -> bool:
    return _passed_through(error, run_signal_handler)


def is_programs(error: BaseException) -> bool:
    return is_from_task_queue(error) or is_from_signal_handler(error)


def _passed_through(error: BaseException, function: Callable[..., object]) -> bool:
    code = function.__code__
    return any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))
