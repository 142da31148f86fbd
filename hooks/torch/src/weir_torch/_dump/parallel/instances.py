"""Finds the objects that make a model parallel, which its modules do not refer to."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from weir_torch import _naming
from weir_torch._import_hooks import after_import
from weir_torch._patching import intercept, never_compiled


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


class LiveInstances:
    """The live instances of a class, which one of several modules may define later."""

    def __init__(self, class_name: str, *modules: str) -> None:
        self._class_name = class_name
        self._modules = modules
        self._instances: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def watch(self, patch: Callable[[type], None] | None = None) -> None:
        """Starts to follow the class, and passes it to `patch` once it exists. Call it once."""
        for module in self._modules:
            after_import(module, partial(self._on_import, module, patch))

    def all(self) -> list[Any]:
        """In the order of their creation."""
        return list(self._instances.values())

    def _on_import(self, module: str, patch: Callable[[type], None] | None) -> None:
        cls = getattr(sys.modules[module], self._class_name, None)
        if cls is None or cls.__module__ != module:
            return
        intercept(cls, "__init__", after=self._add)
        if patch is not None:
            patch(cls)
        if is_distributed():  # a `watch` block may start after the model was built
            for instance in _naming.live_instances(cls):
                self._add(None, instance)

    @never_compiled
    def _add(self, _: None, instance: object, /, *__: object, **___: object) -> None:
        self._instances[id(instance)] = instance
