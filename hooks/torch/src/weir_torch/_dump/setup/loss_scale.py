"""Finds the scale by which a GradScaler has multiplied the loss."""

from __future__ import annotations

import functools
import weakref

import torch
from torch.amp import GradScaler

from weir_torch._patching import intercept, never_compiled

_last_scaler: weakref.ref[GradScaler] | None = None


@functools.cache
def watch_scalers() -> None:
    """A subclass may have a `scale` of its own, as FSDP's has, and may be imported later."""
    _watch(GradScaler)
    GradScaler.__init_subclass__ = classmethod(_on_subclass)


def take_scale() -> torch.Tensor | None:
    """The scale of a loss that was scaled since the last call, if one was."""
    global _last_scaler
    scaler, _last_scaler = _last_scaler and _last_scaler(), None
    # `get_scale` would wait for the device even under shake, or in a graph's capture.
    scale = getattr(scaler, "_scale", None)
    return scale if isinstance(scale, torch.Tensor) else None


@never_compiled
def _remember(scaler: GradScaler, *_: object, **__: object) -> None:
    global _last_scaler
    _last_scaler = weakref.ref(scaler)


def _watch(cls: type) -> None:
    if "scale" in vars(cls):
        intercept(cls, "scale", before=_remember)
    for subclass in cls.__subclasses__():
        _watch(subclass)


def _on_subclass(cls: type, /, **options: object) -> None:
    super(GradScaler, cls).__init_subclass__(**options)
    _watch(cls)
