"""Turns PyTorch's calls into Python on and off, and keeps them from harming the program."""

from __future__ import annotations

import contextlib
import ctypes

import torch

from weir_torch._patching import never_compiled
from weir_torch._signals import uninterrupted

_GUARDED = "_weir_guarded"
_was_on = True


def turn_on() -> None:
    global _was_on
    uninterrupted(torch._utils.CallbackRegistry.fire_callbacks)
    switch = _switch()
    _was_on = switch is None or switch.value
    if not hasattr(torch.UntypedStorage, "__del__"):
        torch.UntypedStorage.__del__ = _free_in_safety
    torch._C._activate_gpu_trace()
    if switch is not None:  # that call does nothing a second time
        switch.value = True


def turn_off() -> None:
    switch = _switch()
    if switch is not None:
        switch.value = _was_on


def guard(storage: torch.UntypedStorage) -> None:
    """Marks a CUDA storage, whose release will call into Python. Resizing an NPU's may launch."""
    setattr(storage, _GUARDED, True)


def _switch() -> ctypes.c_bool | None:
    """`c10::impl::GPUTrace::haveState`, which PyTorch has a call to set and none to clear."""
    with contextlib.suppress(OSError, ValueError):
        return ctypes.c_bool.in_dll(
            ctypes.CDLL(torch._C.__file__), "_ZN3c104impl8GPUTrace9haveStateE"
        )
    return None


def _is_dying(storage: torch.UntypedStorage) -> bool:
    """The collector also finalizes the Python object of a storage that a tensor still uses.

    In older releases, that object ends inside the storage's destructor, with no holder left.
    """
    holders = getattr(torch._C, "_storage_Use_Count", None)  # older CPU builds lack it
    if holders is None:
        return bool(torch.UntypedStorage._expired(storage._cdata))
    return bool(holders(storage._cdata) <= 1)


@never_compiled
@uninterrupted
def _free_in_safety(storage: torch.UntypedStorage, mark: str = _GUARDED) -> None:
    """Frees a dying storage's memory a moment early, while Python has put any exception aside.

    PyTorch calls into Python at each free without doing that. An exception that is unwinding past
    a temporary tensor would be lost, and the program would get a SystemError, or crash.
    """
    try:
        if hasattr(storage, mark) and _is_dying(storage):
            storage.resize_(0)
    except Exception:
        return  # it cannot be resized, or the interpreter is going
