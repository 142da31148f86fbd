"""torch_npu's task queue, on its slowest schedule: a task runs only once somebody waits for it.

Where the real one would hang, this says so and ends the process.
"""

import _thread
import os
import sys
import threading
from collections import deque


class TaskQueue:
    def __init__(self, fire):
        self._fire = fire
        self._tasks = deque()
        self._thread = self._error = None
        self._has_failed = self._gil_is_held = self.blocking = False
        self.level = None
        self.drains = 0

    def start(self):
        """The variables are read once, at the first use of a device."""
        self.blocking = os.environ.get("ASCEND_LAUNCH_BLOCKING") == "1"
        self.level = 0 if self.blocking else int(os.environ.get("TASK_QUEUE_ENABLE", 1))

    def launch(self, name, kernel, workspace=None):
        """Level 2 leaves a workspace to the queue's thread. Only a blocking launch is awaited."""

        def allocate():
            if workspace is not None:
                self._fire("npu_memory_allocation", workspace)

        if self.level == 2:
            self.enqueue(lambda: (allocate(), kernel()))
            return
        allocate()
        if self.level == 1:
            self.enqueue(kernel)
            return
        self._fire("acl_start_execution", name)
        if self.blocking:
            kernel()
        self._fire("acl_finish_execution", name)
        if not self.blocking:
            kernel()

    def enqueue(self, task):
        """After a failure, new work is dropped."""
        self._throw_once()
        if self.level and not self._has_failed:
            self._tasks.append(task)

    def drain(self, holds_the_gil):
        if self.level:
            self.drains += 1
            if threading.get_ident() == self._thread:
                _hang("the queue's own thread waits for the queue")
            self._gil_is_held = holds_the_gil
            self.catch_up()
            self._gil_is_held = False
            self._throw_once()

    def catch_up(self):
        """Runs every enqueued task on the queue's thread, which `threading` did not start."""
        done = threading.Event()
        _thread.start_new_thread(self._run, (done,))
        done.wait()

    def needs_the_gil(self):
        if self._gil_is_held and threading.get_ident() == self._thread:
            _hang("a callback needs the GIL, whose holder waits for the queue")

    def _run(self, done):
        self._thread = threading.get_ident()
        try:
            while self._tasks:
                self._tasks.popleft()()
        except RuntimeError as error:
            self._error, self._has_failed = error, True
            self._tasks.clear()
        self._thread = None
        done.set()

    def _throw_once(self):
        error, self._error = self._error, None
        if error is not None:
            raise RuntimeError(f"The Inner error is reported as above: {error}")


def _hang(why):
    print(f"torch_npu would hang: {why}", file=sys.stderr, flush=True)
    os._exit(70)
