"""Turns PyTorch's GPU trace callbacks on and off, and keeps them from losing an exception."""

from __future__ import annotations

import contextlib
import ctypes

import torch

from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals

_RELEASE_EARLY = "_weir_release_early"
_was_on = True


def turn_on() -> None:
    global _was_on
    defers_signals(torch._utils.CallbackRegistry.fire_callbacks)
    flag = _have_state_flag()
    _was_on = flag is None or flag.value
    if not hasattr(torch.UntypedStorage, "__del__"):
        torch.UntypedStorage.__del__ = _release_early
    torch._C._activate_gpu_trace()
    if flag is not None:  # that call does nothing a second time
        flag.value = True


def turn_off() -> None:
    flag = _have_state_flag()
    if flag is not None:
        flag.value = _was_on


def mark_for_early_release(storage: torch.UntypedStorage) -> None:
    """Marks a CUDA storage for `_release_early`. Not for an NPU's, whose resize may launch work."""
    setattr(storage, _RELEASE_EARLY, True)


def _have_state_flag() -> ctypes.c_bool | None:
    """`c10::impl::GPUTrace::haveState`, which PyTorch has a call to set but none to clear."""
    with contextlib.suppress(OSError, ValueError):
        return ctypes.c_bool.in_dll(
            ctypes.CDLL(torch._C.__file__), "_ZN3c104impl8GPUTrace9haveStateE"
        )
    return None


def _is_last_reference(storage: torch.UntypedStorage) -> bool:
    """Whether the storage's memory is about to be freed.

    The garbage collector also finalizes the Python object of a storage that a tensor still uses. In
    older releases, that object is finalized inside the storage's destructor, with no holder left.
    """
    use_count = getattr(torch._C, "_storage_Use_Count", None)  # older CPU builds lack it
    if use_count is None:
        return bool(torch.UntypedStorage._expired(storage._cdata))
    return bool(use_count(storage._cdata) <= 1)


@never_compiled
@defers_signals
def _release_early(storage: torch.UntypedStorage, mark: str = _RELEASE_EARLY) -> None:
    """Frees a storage's memory in its finalizer, where Python has saved any pending exception.

    PyTorch calls into Python at each free without saving it. An exception that is unwinding past a
    temporary tensor would be lost, and the program would get a SystemError or crash.
    """
    try:
        if hasattr(storage, mark) and _is_last_reference(storage):
            storage.resize_(0)
    except Exception:
        return  # it cannot be resized, or the interpreter is shutting down
