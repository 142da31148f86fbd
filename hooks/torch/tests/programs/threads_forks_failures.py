"""Imports PyTorch on a thread, forks, and then injects failures into the hook."""

import importlib
import multiprocessing
import sys
import threading
from unittest import mock

if sys.version_info < (3, 12):  # there the hook cannot enter a thread that is running
    importlib.import_module("mock_devices.cuda")
importer = threading.Thread(target=importlib.import_module, args=["mock_devices.cuda"])
importer.start()
importer.join()

import torch  # noqa: E402


def written_on_the_side():
    x, side = torch.ones(8), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x.add_(1)
    return x, side


def child():
    x, _ = written_on_the_side()
    x.mul_(2)  # found: race
    torch.cuda.synchronize()


first, _ = written_on_the_side()
first.mul_(2)  # found: race
process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()

planted = ValueError("planted")
with mock.patch("weir_torch._trace.fast_path.data_ptr", side_effect=planted):
    assert first.neg() is not None
second, side = written_on_the_side()
with mock.patch("weir_torch._trace.streams.StreamTracker.on_event_wait", side_effect=planted):
    torch.cuda.current_stream().wait_stream(side)
second.mul_(2)  # assumed: race
print("went on")
