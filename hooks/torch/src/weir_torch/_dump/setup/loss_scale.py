"""Finds the scale by which a GradScaler has multiplied the loss."""

from __future__ import annotations

import weakref

import torch
from torch.amp import GradScaler

from weir_torch._patching import intercept, never_compiled

_watched_classes: weakref.WeakSet[type] = weakref.WeakSet()
_last_scaler: weakref.ref[GradScaler] | None = None


def watch_scalers(cls: type = GradScaler) -> None:
    """Also watches each subclass so far that has a `scale` of its own, as FSDP's has."""
    if "scale" in vars(cls) and cls not in _watched_classes:
        _watched_classes.add(cls)
        intercept(cls, "scale", before=_remember)
    for subclass in cls.__subclasses__():
        watch_scalers(subclass)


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
