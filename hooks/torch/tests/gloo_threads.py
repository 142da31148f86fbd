"""Ends gloo's threads. One that drops a tensor while Python shuts down aborts the process."""

import contextlib
import gc
import threading
import time
from pathlib import Path

import torch.distributed as dist

# This module's default arguments would hold the first group for ever if DDP imported it later.
import torch.distributed.nn  # noqa: F401


def has_gloo_threads():
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if "pt_gloo" in name.read_text():
                return True
    return False


def others_are_busy():
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            state = (task / "stat").read_text().rpartition(")")[2].split()[0]
            if state != "S" and int(task.name) != threading.get_native_id():
                return True
    return False


def wait_until_idle():
    """PyTorch 2.4 holds the GIL to destroy a group, whose threads need it to drop a tensor."""
    deadline, idle = time.monotonic() + 5, 0
    while idle < 5 and time.monotonic() < deadline:
        time.sleep(0.03)
        idle = 0 if others_are_busy() else idle + 1


def destroy_group():
    """A group joins its threads only when its last holder, such as a model, has gone."""
    wait_until_idle()
    dist.destroy_process_group()
    gc.collect()
    deadline = time.monotonic() + 30
    while has_gloo_threads():  # Linux lists a joined thread a little longer
        assert time.monotonic() < deadline, "something still holds a process group"
        time.sleep(0.01)
