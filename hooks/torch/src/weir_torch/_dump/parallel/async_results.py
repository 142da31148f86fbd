"""Puts off reading the result of a functional collective until the program has waited for it.

To wait any earlier could deadlock a correct program, or make one that forgets to wait correct.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._import_hooks import after_import
from weir_torch._patching import intercept

_MODULE = "torch.distributed._functional_collectives"
_WAITED = "_weir_waited"
"""Marks a storage, since the views of a result do not learn that it was waited for."""


def watch(on_wait: Callable[..., None]) -> None:
    """`on_wait` is called after each wait, with the plain result and the wrapper."""

    def patch() -> None:
        for method in ("trigger_wait", "wait"):
            intercept(sys.modules[_MODULE].AsyncCollectiveTensor, method, after=on_wait)

    after_import(_MODULE, patch)


def unfinished(tensor: torch.Tensor) -> torch.Tensor | None:
    """The plain tensor that a collective may still be writing, if this tensor wraps one."""
    wrapper = getattr(tensor, "_local_tensor", tensor)
    if type(wrapper).__name__ != "AsyncCollectiveTensor" or wrapper.completed:
        return None
    plain: torch.Tensor = wrapper.elem
    is_plain = type(plain) is torch.Tensor and torch._C._has_storage(plain)
    return plain if is_plain and not hasattr(plain.untyped_storage(), _WAITED) else None


class AsyncResults:
    """The reads that wait for collectives. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reads: dict[int, list[tuple[torch.Tensor, Callable[[], None]]]] = {}
        """By the id of the storage, which the tensor keeps alive."""

    def add(self, tensor: torch.Tensor, read: Callable[[], None]) -> None:
        with self._lock:
            self._reads.setdefault(id(tensor.untyped_storage()), []).append((tensor, read))

    def on_wait(self, wrapper: Any) -> None:
        tensor = wrapper.elem
        if type(tensor) is torch.Tensor and torch._C._has_storage(tensor):
            storage = tensor.untyped_storage()
            setattr(storage, _WAITED, True)
            with self._lock:
                reads = self._reads.pop(id(storage), [])
            for _, read in reads:
                read()

    def is_empty(self) -> bool:
        return not self._reads

    def finish(self) -> None:
        """Waits for the results that the program has not used by the end of its step."""
        with self._lock:
            remaining, self._reads = self._reads, {}
        for reads in remaining.values():
            for tensor, read in reads:
                torch.ops._c10d_functional.wait_tensor(tensor)
                read()
