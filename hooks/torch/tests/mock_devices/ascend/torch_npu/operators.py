"""Operators that use the queue, the allocator and the second stream as op-plugin's do."""

import itertools
import os

import torch

import torch_npu
from torch_npu import SECONDARY_STREAM, Event, current_stream, fire, queue, state

_blocks = []
_workspaces = itertools.count(0x5000_0000, 0x1000)


def empty(block=None):
    """Allocates a tensor. A block is reused only if the caller passes it again."""
    current_stream()
    _blocks.append(block or bytearray(32))
    tensor = torch.frombuffer(_blocks[-1], dtype=torch.float32)
    fire("npu_memory_allocation", address(tensor))
    return tensor


def address(tensor):
    return torch._C.TensorBase.data_ptr(tensor)


def free(tensor):
    fire("npu_memory_deallocation", address(tensor))


def _matmul(x, outcome):
    def kernel():
        if outcome == "crashes":
            os._exit(9)
        if outcome == "fails":
            raise RuntimeError("aclnnMatmul failed")

    result = empty()
    queue.launch("aclnnMatmul", kernel, workspace=next(_workspaces))
    return result


def _dropout(x):
    result, callers = empty(), current_stream()
    state.stream = SECONDARY_STREAM
    mask, made = empty(_MASKS), Event()
    made.record(current_stream())
    made.wait(callers)
    state.stream = callers._handle
    fire("npu_record_stream", address(mask), callers._handle)
    return result, mask


def record_stream(tensor, stream):
    known = torch.Stream(stream_id=stream.stream_id, device_index=0, device_type=1)
    torch.ops.aten.record_stream.default(tensor, known)


def _record_stream(tensor, stream):
    fire("npu_record_stream", address(tensor), torch_npu.Stream(stream_id=stream.stream_id)._handle)


_MASKS = bytearray(32)
_npu, _aten = torch.library.Library("npu", "FRAGMENT"), torch.library.Library("aten", "IMPL")
_npu.define("matmul(Tensor x, str outcome) -> Tensor")
_npu.impl("matmul", _matmul, "CPU")
_npu.define("_npu_dropout(Tensor x) -> (Tensor, Tensor)")
_npu.impl("_npu_dropout", _dropout, "CPU")
_aten.impl("record_stream", _record_stream, "CPU")
matmul, dropout = torch.ops.npu.matmul, torch.ops.npu._npu_dropout
