"""Mocks the native half of `torch.cuda`, so that its real Python half runs without a GPU.

After this is imported, every new tensor counts as a device tensor, except inside `on_host`.
"""

import contextlib
import ctypes
import itertools
import threading

import torch

from mock_devices import build

DEVICE, PINNED, PAGEABLE = range(3)

native = ctypes.CDLL(str(build.library()))
native.install.restype = native.arena_bytes.restype = ctypes.c_size_t
native.set_stream.argtypes = [ctypes.c_size_t]
native.fire.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_size_t]
ARENAS, ARENA_BYTES = native.install(), native.arena_bytes()

streams = itertools.count(0x1000, 0x10)
events = itertools.count(0x900000, 0x10)
graph_pools = itertools.count(1)
deleted_events = []
data_ptr = torch._C.TensorBase.data_ptr


class Current(threading.local):
    stream = 0


current = Current()


def fire(callback, first=0, second=0):
    native.fire(callback.encode(), first, second)


def kind_of(tensor):
    try:
        return (data_ptr(tensor) - ARENAS) // ARENA_BYTES
    except RuntimeError:  # it has no storage
        return None


@contextlib.contextmanager
def on_host(pinned=False):
    native.set_kind(PINNED if pinned else PAGEABLE)
    try:
        yield
    finally:
        native.set_kind(DEVICE)


def implements(base):
    def copy_members(members):
        for name, member in vars(members).items():
            if name not in ("__dict__", "__weakref__", "__module__"):
                setattr(base, name, member)
        base.__init__ = lambda *_, **__: None

    return copy_members


@implements(torch._C._CudaStreamBase)
class Stream:
    device = torch.device("cuda", 0)
    device_index = 0
    device_type = 1

    def __new__(cls, stream_id=None, **_):
        self = object.__new__(cls)
        self.stream_id = self.cuda_stream = next(streams) if stream_id is None else stream_id
        if stream_id is None:
            fire("stream_creation", self.cuda_stream)
        return self

    def query(self):
        return True

    def synchronize(self):
        fire("stream_synchronization", self.cuda_stream)


@implements(torch._C._CudaEventBase)
class Event:
    cuda_event = 0
    complete = True

    def __new__(cls, **_):
        return object.__new__(cls)

    def __del__(self):
        if self.cuda_event and deleted_events is not None:
            fire("event_deletion", self.cuda_event)
            deleted_events.append(self.cuda_event)

    def record(self, stream):
        if not self.cuda_event:
            self.cuda_event = deleted_events.pop() if deleted_events else next(events)
            fire("event_creation", self.cuda_event)
        fire("event_record", self.cuda_event, stream.cuda_stream)

    def wait(self, stream):
        if self.cuda_event:
            fire("event_wait", self.cuda_event, stream.cuda_stream)

    def query(self):
        return self.complete

    def elapsed_time(self, _):
        return 0.0

    def synchronize(self):
        if self.cuda_event:
            fire("event_synchronization", self.cuda_event)


@implements(torch._C._CUDAGraph)
class Graph:
    """It computes while it captures, and nothing when it is replayed."""

    def __new__(cls, *_):
        return object.__new__(cls)

    def capture_begin(self, pool=None, **_):
        self.pool_id = pool or (next(graph_pools), 0)
        native.set_graph_pool(self.pool_id[0])

    def capture_end(self):
        native.set_graph_pool(0)

    def pool(self):
        return self.pool_id

    def replay(self):
        pass


def set_stream(stream_id, **_):
    current.stream = stream_id
    native.set_stream(stream_id)


def record_stream(tensor, stream):
    """The real method calls an operator, which takes a device-neutral stream."""
    neutral = torch.Stream(stream_id=stream.stream_id, device_index=0, device_type=1)
    torch.ops.aten.record_stream.default(tensor, neutral)


def copy_with_sync(keys, target, source, non_blocking=False):
    if not isinstance(source, torch.Tensor):  # a number that PyTorch had wrapped in one
        return target.fill_(source)
    torch.ops.aten.copy_.default.redispatch(BELOW & keys, target, source, non_blocking)
    if not non_blocking and target.is_cuda != source.is_cuda:
        fire("stream_synchronization", current.stream)
    return target


def with_sync(operator):
    def run(keys, tensor):
        if tensor.is_cuda:
            fire("stream_synchronization", current.stream)
        return operator.redispatch(BELOW & keys, tensor)

    return run


BELOW = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
operators = torch.library.Library("aten", "IMPL")
operators.impl("record_stream", lambda *_: None, "CPU")
operators.impl("copy_", copy_with_sync, "BackendSelect", with_keyset=True)
for name in ("_local_scalar_dense", "nonzero"):
    operators.impl(
        name, with_sync(getattr(torch.ops.aten, name).default), "BackendSelect", with_keyset=True
    )

torch.Tensor.is_cuda = property(lambda tensor: kind_of(tensor) == DEVICE)
torch.Tensor.is_pinned = lambda tensor: kind_of(tensor) == PINNED
torch.Tensor.record_stream = record_stream
torch.backends.cuda.is_built = lambda: True
torch.cuda._initialized = True
torch.cuda.get_device_capability = lambda *_: (9, 0)
torch.cuda._get_device_index = lambda *_, **__: 0
torch.cuda._exchange_device = lambda _: 0
torch.cuda._maybe_exchange_device = lambda _: 0
torch._C._cuda_getDevice = lambda: 0
torch._C._cuda_getCurrentStream = lambda _: (current.stream, 0, 1)
torch._C._cuda_getDefaultStream = lambda _: (0, 0, 1)
torch._C._cuda_getCurrentRawStream = lambda _: current.stream
torch._C._cuda_setStream = set_stream
torch._C._cuda_synchronize = lambda: fire("device_synchronization")
torch._C._cuda_emptyCache = torch._C._host_emptyCache = lambda: None
