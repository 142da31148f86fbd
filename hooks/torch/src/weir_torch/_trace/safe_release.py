"""Keeps the release of a storage or an event from losing the exception that is propagating.

Their destructors fire callbacks, for which PyTorch calls into Python without saving that exception.
One that unwinds past a temporary tensor or event would be lost, and the program would get a
SystemError or crash. So each is released at a point where no exception is pending.

The classes that pybind11 binds, such as `Work` and `CUDAGraph`, save the exception themselves.
"""

from __future__ import annotations

import sys

import torch

from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals

_RELEASE_EARLY = "_weir_release_early"
_MIN_EVENTS_HELD = 64
_UNSHARED = 0
"""The key of an object to which only `_events` refers, as a measure for the others."""

_events: dict[int, object] = {_UNSHARED: object()}
_next_sweep_at = _MIN_EVENTS_HELD

dropped_storages: list[torch.UntypedStorage] = []
"""Pinned memory that was dropped and cannot be resized. The next operator releases it."""


def install() -> None:
    if not hasattr(torch.UntypedStorage, "__del__"):
        torch.UntypedStorage.__del__ = _release_early


def mark_storage(storage: torch.UntypedStorage) -> None:
    """Marks CUDA or pinned memory. Not an NPU's, whose resize may launch work."""
    setattr(storage, _RELEASE_EARLY, True)


def hold_event(event: object) -> None:
    """Keeps an event alive, and now and then releases those that the program has dropped.

    `torch.Event` is defined in C with no finalizer, so its release cannot be intercepted.
    """
    global _next_sweep_at
    _events[id(event)] = event
    if len(_events) >= _next_sweep_at:
        for key in list(_events):
            if key != _UNSHARED and _reference_count(key) == _reference_count(_UNSHARED):
                _events.pop(key, None)
        _next_sweep_at = _MIN_EVENTS_HELD + 2 * len(_events)


def _reference_count(key: int) -> int:
    return sys.getrefcount(_events.get(key))


def _holders(storage: torch.UntypedStorage) -> int:
    """How many owners the storage has, its Python object included.

    The garbage collector also finalizes the Python object of a storage that a tensor still uses. In
    older releases, that object is finalized inside the storage's destructor, with no holder left.
    """
    use_count = getattr(torch._C, "_storage_Use_Count", None)  # older CPU builds lack it
    if use_count is None:
        return 0 if torch.UntypedStorage._expired(storage._cdata) else sys.maxsize
    return int(use_count(storage._cdata))


@never_compiled
@defers_signals
def _release_early(storage: torch.UntypedStorage, mark: str = _RELEASE_EARLY) -> None:
    """Frees a storage's memory in its finalizer, where Python has saved any pending exception."""
    try:
        if not hasattr(storage, mark) and storage.device.type != "cuda":
            return
        holders = _holders(storage)
        if holders <= 1 and storage.resizable():
            storage.resize_(0)
        elif holders == 1 and storage.device.type == "cpu":
            dropped_storages.append(storage)
    except Exception:
        return  # the interpreter is shutting down
