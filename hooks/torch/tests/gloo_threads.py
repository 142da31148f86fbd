"""Ends gloo's threads. One that drops a tensor while Python shuts down aborts the process."""

import contextlib
import gc
import time
from pathlib import Path

import torch.distributed as dist

# Its default arguments would hold the first group for good, if DDP imported it once there is one.
import torch.distributed.nn  # noqa: F401


def running():
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if "pt_gloo" in name.read_text():
                return True
    return False


def end():
    """A group joins its threads only when its last holder, such as a model, has gone."""
    dist.destroy_process_group()
    gc.collect()
    deadline = time.monotonic() + 30
    while running():  # Linux lists a joined thread a little longer
        assert time.monotonic() < deadline, "something still holds a process group"
        time.sleep(0.01)
