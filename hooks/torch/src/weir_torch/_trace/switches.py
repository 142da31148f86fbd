"""Notes where the program itself changes streams, inside an operator or inside backward."""

from __future__ import annotations

import threading

import torch


class _Switches(threading.local):
    in_operator = False
    """Whether the operator that is running has changed streams."""

    def __init__(self) -> None:
        self._task = -1
        self._detours: dict[str, str] = {}

    def switched(self, old: str, new: str) -> None:
        """For a change during backward. Autograd's own are made in C++, and never come here."""
        own = self.autograds(old)
        task = torch._C._current_graph_task_id()
        if task != self._task:
            self._task, self._detours = task, {}
        self._detours.pop(old, None)
        if new != own:
            self._detours[new] = own

    def autograds(self, stream: str) -> str:
        """The stream that autograd chose, when this is the current one."""
        same = self._task == torch._C._current_graph_task_id()
        return self._detours.get(stream, stream) if same else stream


switches = _Switches()
