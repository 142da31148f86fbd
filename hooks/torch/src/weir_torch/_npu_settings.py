"""Sets the variables that torch_npu reads once, when it first uses a device.

This runs before torch_npu's own code, and so imports neither that nor PyTorch.
"""

from __future__ import annotations

import os
import sys

_QUEUE, _BLOCKING = "TASK_QUEUE_ENABLE", "ASCEND_LAUNCH_BLOCKING"
_REASONS = {
    _QUEUE: "since torch_npu's task queue can deadlock with a tracer's callbacks",
    _BLOCKING: "since torch_npu names a kernel only if it waits for each one",
}

_unannounced: dict[str, str | None] = {}
"""What `apply` has replaced, until it is known whether this torch_npu is traced."""


def checks_kernels() -> bool:
    return os.environ.get("WEIR_KERNEL_CHECK") == "1"


def is_blocking() -> bool:
    return os.environ.get(_BLOCKING) == "1"


def apply() -> None:
    """Blocking launches turn the queue off as well."""
    name, value = (_BLOCKING, "1") if checks_kernels() else (_QUEUE, "0")
    if not is_blocking() and os.environ.get(name) != value:
        _unannounced.setdefault(name, os.environ.get(name))
        os.environ[name] = value


def announce() -> None:
    while _unannounced:
        name, old = _unannounced.popitem()
        change = f"{name}={os.environ.get(name)}" + ("" if old is None else f" in place of {old!r}")
        if sys.stderr is not None:
            print(f"weir: set {change}, {_REASONS[name]}", file=sys.stderr)


def revert() -> None:
    while _unannounced:
        name, old = _unannounced.popitem()
        if old is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = old
