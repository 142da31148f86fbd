"""Tracks the program's own stream switches inside an operator and inside backward."""

from __future__ import annotations

import threading

import torch


class _StreamSwitchTracker(threading.local):
    """One thread's record of which streams the program chose, and which autograd chose."""

    switched_in_operator = False
    """Whether the running operator has changed the current stream."""

    def __init__(self) -> None:
        self._task = -1
        self._autograd_streams: dict[str, str] = {}

    def on_switch(self, old: str, new: str) -> None:
        """Notes a switch during backward. Autograd's own, made in C++, never come here."""
        chosen_by_autograd = self.autograd_stream(old)
        task = torch._C._current_graph_task_id()
        if task != self._task:
            self._task, self._autograd_streams = task, {}
        self._autograd_streams.pop(old, None)
        if new != chosen_by_autograd:
            self._autograd_streams[new] = chosen_by_autograd

    def autograd_stream(self, stream: str) -> str:
        """The stream that autograd had chosen, given that `stream` is now the current one."""
        same_task = self._task == torch._C._current_graph_task_id()
        return self._autograd_streams.get(stream, stream) if same_task else stream


switch_tracker = _StreamSwitchTracker()
