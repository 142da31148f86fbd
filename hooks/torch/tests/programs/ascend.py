"""Fires torch_npu's callbacks around real operators. Only the lines marked `found` are wrong."""

import torch_npu  # noqa: F401

# isort: split
# The hook starts in the middle of that import, which imports PyTorch.
import torch
from torch_npu import DEFAULT_STREAM, Event, Stream, fire
from torch_npu.utils import _npu_trace

print(len(_npu_trace.registered), "callbacks")
SIDE, EVENT = 0x7100, 0x9000
side = Stream(SIDE)
kept = []


def written_on_the_side():
    """The tensor is never freed, since the real allocator is not the one whose callbacks fire."""
    x = torch.frombuffer(bytearray(32), dtype=torch.float32)
    kept.append(x)
    fire("npu_memory_allocation", x.untyped_storage().data_ptr())
    with side:
        x.fill_(1)
    Event(EVENT)
    fire("npu_event_record", EVENT, SIDE, "an argument that a later version adds")
    return x


for callback, *arguments in [
    ("npu_event_wait", EVENT, DEFAULT_STREAM),
    ("npu_event_synchronization", EVENT),
    ("npu_stream_synchronization", SIDE),
    ("npu_device_synchronization",),
]:
    x = written_on_the_side()
    fire(callback, *arguments)
    x.mul_(2)
    for handle in (EVENT, EVENT, 0xBAD):
        fire("npu_event_deletion", handle)
    fire("npu_event_wait", 0xBAD, SIDE)

x = written_on_the_side()
side.query()
x.mul_(2)

written_on_the_side().mul_(2)  # found: race

start = written_on_the_side().untyped_storage().data_ptr()
fire("npu_record_stream", start, SIDE)
fire("npu_memory_deallocation", start)

start = written_on_the_side().untyped_storage().data_ptr()
fire("npu_record_stream", start, SIDE)
fire("npu_erase_stream", start, SIDE)
fire("npu_memory_deallocation", start)  # found: early-free

later = torch.frombuffer(bytearray(32), dtype=torch.float32)
fire("npu_memory_allocation", later.untyped_storage().data_ptr())
later.fill_(1)
