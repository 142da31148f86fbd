"""Keeps each thread's stack of module calls, and gives each call its path."""

from __future__ import annotations

import threading
from dataclasses import dataclass

from torch.nn import Module

from weir_torch import _naming


@dataclass(eq=False)
class ModuleCall:
    """A module call that has not returned yet."""

    module: Module
    recomputed: bool
    """Whether it was made during a backward pass, as by an activation checkpoint."""
    path: str | None = None
    """The module's path, or None in a step that nobody watches."""
    caller: ModuleCall | None = None
    """The nearest enclosing call that observers were told of."""
    reported: bool = False
    """Whether observers were told of it."""


class _Stack(threading.local):
    def __init__(self) -> None:
        self.calls: list[ModuleCall] = []
        self.has_called_module = False


class ModuleCalls:
    """The module calls in progress, and the names of the modules."""

    def __init__(self) -> None:
        self.names = _naming.ModuleNames()
        self.thread = _Stack()
        """Its `calls` are those of the current thread, outermost first."""

    def assign_path(self, call: ModuleCall) -> None:
        """Names the call on top of this thread's stack, and decides whether to report it."""
        calls = self.thread.calls
        outer = calls[-2] if len(calls) > 1 else None
        outer_path = None if outer is None else outer.path
        if call.recomputed:
            known = self.names.has_path(call.module)
            call.path = self.names.path_of(call.module, outer_path) if known else outer_path
            return
        call.path = self.names.path_of(call.module, outer_path)
        call.caller = outer if outer is None or outer.reported else outer.caller
        call.reported = call.path != outer_path  # the module inside a wrapper has the same path
