"""Turns PyTorch's GPU trace callbacks on and off."""

from __future__ import annotations

import contextlib
import ctypes

import torch

from weir_torch._signals import defers_signals

_was_on = True


def turn_on() -> None:
    global _was_on
    defers_signals(torch._utils.CallbackRegistry.fire_callbacks)
    flag = _have_state_flag()
    _was_on = flag is None or flag.value
    torch._C._activate_gpu_trace()
    if flag is not None:  # that call does nothing a second time
        flag.value = True


def turn_off() -> None:
    flag = _have_state_flag()
    if flag is not None:
        flag.value = _was_on


def _have_state_flag() -> ctypes.c_bool | None:
    """`c10::impl::GPUTrace::haveState`, which PyTorch has a call to set but none to clear."""
    with contextlib.suppress(OSError, ValueError):
        return ctypes.c_bool.in_dll(
            ctypes.CDLL(torch._C.__file__), "_ZN3c104impl8GPUTrace9haveStateE"
        )
    return None
