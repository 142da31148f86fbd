"""Names a buffer after the parameter, gradient, optimizer state or module output that it holds.

A finding needs a second stream, a collective or an asynchronous copy, so a buffer's name is sought
only when it meets one of those. Until then a module's call just leaves a note on its outputs.
"""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

import torch
from torch.nn import Module
from torch.optim import Optimizer

from weir_torch import _naming, _process, _program_errors, _warnings
from weir_torch._trace import byte_ranges
from weir_torch._trace.buffer_records import TrackedBuffer
from weir_torch._trace.buffers import BufferTracker
from weir_torch._trace.emitter import EventEmitter

_MAX_SEARCHES = 16
"""How often all of Python's objects are searched for models. Later ones go by their class names."""

_MAX_FAILURES = 8
_MAX_NAME_LENGTH = 200

Value = TypeVar("Value")
NamedTensors = Iterator[tuple[str, object]]


class _ThreadState(threading.local):
    module: weakref.ref[Module] | None = None
    """The module whose call began last."""


class TensorNamer:
    """Emits the `label` of each buffer that a finding could be about."""

    def __init__(self, emitter: EventEmitter, buffers: BufferTracker) -> None:
        self._emitter = emitter
        self._buffers = buffers
        self._thread = _ThreadState()
        self._paths = _naming.ModuleNames()
        self._searches = 0
        self._counts: Counter[str] = Counter()
        self._failures = 0
        self._lock = threading.RLock()
        # These are keyed by id, since a module or an optimizer may define equality.
        self._new_modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
        self._optimizers: weakref.WeakValueDictionary[int, Optimizer] = (
            weakref.WeakValueDictionary()
        )
        self._index: dict[str, str] = {}
        """The names of all models' tensors when they were last listed, by their buffers' ids."""
        self._index_expiry = 0
        """The count of buffers at which it is rebuilt, so that its cost for each is constant."""
        self._indexed_states = 0

    def before_forward(self, module: Module) -> None:
        self._thread.module = weakref.ref(module)
        if not self._paths.has_path(module):
            self._new_modules[id(module)] = module

    def after_forward(self, module: Module, args: Sequence[object], result: object) -> None:
        """The innermost module that returns a new tensor gives it its name."""
        if not self._buffers.by_name or torch._C._get_tracing_state():
            return
        for name, tensor in _naming.stored_tensors_in("output", result):
            buffer = self._buffer_of(tensor)
            if buffer is None or buffer.output_of or buffer in map(self._buffer_of, args):
                continue
            buffer.output_of = weakref.ref(module), name
            if buffer.used_on:
                self.label(buffer)

    def after_backward(self) -> None:
        self._index_expiry = 0

    def add_optimizer(self, optimizer: Optimizer) -> None:
        self._optimizers[id(optimizer)] = optimizer

    def label(self, buffer: TrackedBuffer) -> None:
        """Emits the buffer's label, if it has a name and this is the first time."""
        if buffer.labelled or self._failures == _MAX_FAILURES:
            return
        with self._lock:
            name = self._try_to_find_name(buffer)
            if name is None or buffer.labelled:
                return
            buffer.labelled = True
            name = name[:_MAX_NAME_LENGTH]
            self._counts[name] += 1
            serial = f"#{self._counts[name]}" if self._counts[name] > 1 else ""
            self._emitter.emit_now({"op": "label", "buffer": buffer.name, "name": name + serial})

    def _try_to_find_name(self, buffer: TrackedBuffer) -> str | None:
        """Another thread may change a model meanwhile. No check is lost, so that is no finding."""
        try:
            return self._find_name(buffer)
        except Exception as failure:
            if _program_errors.belongs_to_program(failure):
                raise
            self._failures += 1
            if self._failures == _MAX_FAILURES:
                consequence = "so tensors go by their numbers"
                _process.print_message(_warnings.format_failure(failure, consequence))
            return None

    def _find_name(self, buffer: TrackedBuffer) -> str | None:
        self._find_models()
        self._update_index()
        if buffer.name in self._index:
            return self._index[buffer.name]
        for name, tensor in self._tensors_in_use():
            if self._buffer_of(tensor) is buffer:
                return name
        if buffer.output_of is not None and (module := buffer.output_of[0]()) is not None:
            return _naming.join(self._paths.path_of(module, ""), buffer.output_of[1])
        return None

    def _find_models(self) -> None:
        if self._searches and not self._new_modules:
            return
        called = _live(self._new_modules)
        self._new_modules = weakref.WeakValueDictionary()
        if self._searches and not any(map(_naming.has_parameters, called)):
            return
        self._index_expiry = 0
        if self._searches < _MAX_SEARCHES:
            self._searches += 1
            self._paths.add_all_models(called)
        for module in called:
            self._paths.path_of(module, "")

    def _update_index(self) -> None:
        states = sum(len(optimizer.state) for optimizer in _live(self._optimizers))
        if self._buffers.registered < self._index_expiry and states == self._indexed_states:
            return
        tensors = list(self._all_tensors())
        self._index_expiry = self._buffers.registered + len(tensors) + 1
        self._indexed_states = states
        found = ((self._buffer_of(tensor), name) for name, tensor in reversed(tensors))
        self._index = {buffer.name: name for buffer, name in found if buffer is not None}

    def _all_tensors(self) -> NamedTensors:
        states = [optimizer.state for optimizer in _live(self._optimizers)]
        for module, path in self._paths.known_modules():
            for name, tensor in _own_tensors(module, path):
                yield name, tensor
                for state in states:
                    entries = state.get(tensor)
                    for key, value in list(entries.items()) if isinstance(entries, dict) else ():
                        yield f"{name}.{key}", value

    def _tensors_in_use(self) -> NamedTensors:
        """Those that may be newer than the index: an offloaded module's, and the last gradient."""
        module = self._thread.module and self._thread.module()
        if module is not None:
            yield from _own_tensors(_naming.unwrap(module), self._paths.path_of(module, ""))
        parameter = getattr(torch._C._current_autograd_node(), "variable", None)
        buffer = self._buffer_of(parameter)
        if parameter is not None and buffer is not None and buffer.name in self._index:
            yield f"{self._index[buffer.name]}.grad", parameter.grad

    def _buffer_of(self, tensor: object) -> TrackedBuffer | None:
        """The buffer that is mostly this tensor. One that many tensors share is none of theirs."""
        if isinstance(tensor, torch.Tensor) and not byte_ranges.is_plain_tensor_class(type(tensor)):
            tensor = getattr(tensor, "_local_tensor", None)  # a DTensor's shard
        if not isinstance(tensor, torch.Tensor) or not _has_plain_memory(tensor):
            return None
        start = byte_ranges.storage_start(tensor)
        buffer = self._buffers.device_buffers.get(start) or self._buffers.host_buffers.get(start)
        return buffer if buffer is not None and 2 * tensor.nbytes > buffer.size else None


def _live(objects: weakref.WeakValueDictionary[int, Value]) -> list[Value]:
    """Unlike `values()`, this is safe while another thread adds one."""
    return [each for reference in objects.valuerefs() if (each := reference()) is not None]


def _own_tensors(module: Module, path: str) -> NamedTensors:
    for name, tensor in (*module._parameters.items(), *module._buffers.items()):
        if tensor is not None:
            yield _naming.join(path, name), tensor
            if tensor.is_leaf and tensor.grad is not None:
                yield _naming.join(path, name, "grad"), tensor.grad


def _has_plain_memory(tensor: torch.Tensor) -> bool:
    return bool(
        byte_ranges.is_plain_tensor_class(type(tensor))
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and torch._C._has_storage(tensor)
        and not torch._is_functional_tensor(tensor)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    )
