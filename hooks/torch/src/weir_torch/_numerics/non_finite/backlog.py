"""Holds each piece of the analysis until the device has delivered its measurements."""

from __future__ import annotations

from collections import deque
from typing import Protocol

from weir_torch import _warnings
from weir_torch._numerics.non_finite.device_meter import DeviceMeter
from weir_torch._numerics.non_finite.uses import UseReporter

_TASKS_PER_POLL = 64
_TASKS_PER_SEND = 4096
_MAX_TASKS = 1_000_000
_EXIT_WAIT_SECONDS = 30


class Task(Protocol):
    def is_ready(self) -> bool: ...

    def run(self, uses: UseReporter) -> None: ...


class Backlog:
    """Runs tasks in the order of the program. With no device, each runs as soon as it is added."""

    def __init__(self, devices: DeviceMeter, uses: UseReporter) -> None:
        self._devices = devices
        self._uses = uses
        self._tasks: deque[Task] = deque()
        self._added = 0

    def add(self, task: Task, is_use: bool = False) -> None:
        """A use keeps its turn. Any other task depends only on its values, so it may overtake."""
        if not (is_use and self._tasks) and task.is_ready():
            task.run(self._uses)
            return
        self._tasks.append(task)
        self._added += 1
        if self._added % _TASKS_PER_SEND == 0:
            self.advance()
        elif self._added % _TASKS_PER_POLL == 0:
            self._run_ready()
        if len(self._tasks) > _MAX_TASKS:
            raise OverflowError(f"a stream has fallen {_MAX_TASKS:,} operators behind the host")

    def advance(self) -> None:
        """Asks the devices for their results so far, and uses those that have arrived."""
        if self._tasks:
            self._devices.send()
            self._run_ready()

    def finish(self) -> bool:
        """Waits for the devices, and returns whether every task has run."""
        reason = f"a device had not finished after {_EXIT_WAIT_SECONDS} s"
        try:
            self._devices.wait(_EXIT_WAIT_SECONDS)
        except RuntimeError:
            reason = "a device had failed"
        self._run_ready()
        if self._tasks:
            _warnings.warn(f"{reason}, so the last operators were not checked for NaNs")
        return not self._tasks

    def _run_ready(self) -> None:
        self._devices.receive()
        while self._tasks and self._tasks[0].is_ready():
            self._tasks.popleft().run(self._uses)
