"""A mock of torch_npu, with its names and signatures. Every CPU tensor counts as an NPU tensor.

MOCK_NPU_RELEASE selects one of the releases in `release.py`.
"""

import importlib
import itertools
import types

import torch

from torch_npu import release
from torch_npu.task_queue import TaskQueue
from torch_npu.utils import _npu_trace

__version__ = release.VERSION

DEFAULT_STREAM, SECONDARY_STREAM = 0x7000, 0x7F00
state = types.SimpleNamespace(mode=None, stream=DEFAULT_STREAM)
_event_handles = itertools.count(0xE000, 0x10)


def fire(callback, *arguments):
    """Each mode has its own callbacks, and no others."""
    modes = {0: _npu_trace.STREAM_CHECK, 1: _npu_trace.KERNEL_CHECK}
    if callback in modes.get(state.mode, ()):
        queue.needs_the_gil()
        for listener in _npu_trace.registered[callback]:
            listener(*arguments)


queue = TaskQueue(fire)


def _activate_npu_trace(mode):
    state.mode = mode if state.mode is None else state.mode


def _lazy_init():
    if queue.level is None:
        _C._npu_init()


def _id_of(handle):
    """A stream's id differs from its handle, and the default stream's id is 0."""
    return (handle - DEFAULT_STREAM) * 3


class Stream:
    device_index = 0
    device_type = 20

    def __init__(self, handle=None, stream_id=None, **_):
        self.npu_stream = self._handle = handle or DEFAULT_STREAM + stream_id // 3
        self.stream_id = _id_of(self._handle)
        if handle is not None:
            fire("npu_stream_creation", handle)

    @property
    def npu_stream(self):
        queue.drain(holds_the_gil=True)
        return self._handle

    @npu_stream.setter
    def npu_stream(self, handle):
        self._handle = handle

    def __enter__(self):
        npu.set_stream(self)

    def __exit__(self, *_):
        state.stream = DEFAULT_STREAM

    def query(self):
        return True

    def synchronize(self):
        queue.drain(holds_the_gil=False)
        fire("npu_stream_synchronization", self._handle)

    def wait_stream(self, other):
        event = Event()
        event.record(other)
        event.wait(self)


class Event:
    def __init__(self, handle=None):
        self.npu_event = handle or next(_event_handles)
        fire("npu_event_creation", self.npu_event)

    def record(self, stream):
        queue.enqueue(lambda: None)
        fire("npu_event_record", self.npu_event, stream._handle)

    def wait(self, stream):
        queue.enqueue(lambda: None)
        fire("npu_event_wait", self.npu_event, stream._handle)

    def query(self):
        return True

    def elapsed_time(self, end_event):
        return 0.0


def current_stream(device=None):
    _lazy_init()
    return Stream(stream_id=_id_of(state.stream))


def synchronize():
    queue.drain(holds_the_gil=False)
    fire("npu_device_synchronization")


class ProcessGroupHCCL:
    def __init__(self):
        self._calls = importlib.import_module("torch_npu.hccl")

    def batch_isend_irecv(self, op_type, tensors, remote_rank_list):
        return self._calls.batch(tensors, op_type, remote_rank_list)

    def reduce_scatter_tensor_uneven(self, output, input, input_split_sizes=()):
        return self._calls.scatter(output, input, input_split_sizes)

    def all_gather_into_tensor_uneven(self, output, input, output_split_sizes=()):
        return self._calls.gather(output, input, output_split_sizes)


_C = types.SimpleNamespace(
    _activate_npu_trace=_activate_npu_trace,
    _npu_init=queue.start,
    _npu_getDevice=lambda: 0,
    _distributed_c10d=types.SimpleNamespace(ProcessGroupHCCL=ProcessGroupHCCL),
)
if release.HAS_NO_WAIT_GETTER:
    _C._npu_getCurrentRawStreamNoWait = lambda device: state.stream

npu = torch.npu = types.SimpleNamespace(
    Stream=Stream,
    Event=Event,
    current_stream=current_stream,
    set_stream=lambda stream: setattr(state, "stream", stream._handle),
    synchronize=synchronize,
    is_initialized=lambda: queue.level is not None,
    empty_cache=lambda: None,
    memory=types.SimpleNamespace(empty_cache=lambda: None),
)
torch.Tensor.is_npu = True
