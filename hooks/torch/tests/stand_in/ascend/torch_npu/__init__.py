"""Stands in for torch_npu, with its names and signatures. Every CPU tensor counts as the NPU's."""

import types

import torch

from torch_npu.utils import _npu_trace

DEFAULT_STREAM = 0x7000
state = types.SimpleNamespace(mode=None, stream=DEFAULT_STREAM)


def fire(callback, *arguments):
    """Each mode has its own callbacks, and no others."""
    modes = {0: _npu_trace.STREAM_CHECK, 1: _npu_trace.KERNEL_CHECK}
    if callback in modes.get(state.mode, ()):
        for listener in _npu_trace.registered[callback]:
            listener(*arguments)


def _activate_npu_trace(mode):
    state.mode = mode if state.mode is None else state.mode


class Stream:
    device_index = 0

    def __init__(self, handle):
        self.npu_stream = handle
        fire("npu_stream_creation", handle)

    def __enter__(self):
        npu.set_stream(self)

    def __exit__(self, *_):
        state.stream = DEFAULT_STREAM

    def query(self):
        return True


class Event:
    def __init__(self, handle):
        self.npu_event = handle
        fire("npu_event_creation", handle)

    def query(self):
        return True

    def elapsed_time(self, end_event):
        return 0.0


_C = types.SimpleNamespace(
    _activate_npu_trace=_activate_npu_trace,
    _npu_getDevice=lambda: 0,
    _npu_getCurrentRawStreamNoWait=lambda device: state.stream,
)
npu = torch.npu = types.SimpleNamespace(
    Stream=Stream,
    Event=Event,
    set_stream=lambda stream: setattr(state, "stream", stream.npu_stream),
    empty_cache=lambda: None,
    memory=types.SimpleNamespace(empty_cache=lambda: None),
)
torch.Tensor.is_npu = True
