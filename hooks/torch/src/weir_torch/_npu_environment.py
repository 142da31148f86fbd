"""Sets the environment variables that torch_npu reads once, when it first uses a device.

This runs before torch_npu's own code, so it imports neither torch_npu nor PyTorch.
"""

from __future__ import annotations

import os
import sys

_TASK_QUEUE, _LAUNCH_BLOCKING = "TASK_QUEUE_ENABLE", "ASCEND_LAUNCH_BLOCKING"
_REASONS = {
    _TASK_QUEUE: "since torch_npu's task queue can deadlock with a tracer's callbacks",
    _LAUNCH_BLOCKING: "since torch_npu names a kernel only if it waits for each one",
}

_replaced_values: dict[str, str | None] = {}
"""The old values that `apply` replaced, kept until it is known whether this torch_npu is traced."""


def kernel_check_requested() -> bool:
    return os.environ.get("WEIR_KERNEL_CHECK") == "1"


def is_blocking() -> bool:
    return os.environ.get(_LAUNCH_BLOCKING) == "1"


def apply() -> None:
    """Turns the task queue off. For a kernel check it makes launches block, which does that too."""
    name, value = (_LAUNCH_BLOCKING, "1") if kernel_check_requested() else (_TASK_QUEUE, "0")
    if not is_blocking() and os.environ.get(name) != value:
        _replaced_values.setdefault(name, os.environ.get(name))
        os.environ[name] = value


def announce() -> None:
    """Prints each change that `apply` has made, and makes it final."""
    while _replaced_values:
        name, old = _replaced_values.popitem()
        change = f"{name}={os.environ.get(name)}" + ("" if old is None else f" in place of {old!r}")
        if sys.stderr is not None:
            print(f"weir: set {change}, {_REASONS[name]}", file=sys.stderr)


def revert() -> None:
    """Undoes the changes that have not been announced."""
    while _replaced_values:
        name, old = _replaced_values.popitem()
        if old is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = old
