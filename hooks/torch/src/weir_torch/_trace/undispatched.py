"""Traces the accesses to a tensor's memory that bypass the dispatcher."""

from __future__ import annotations

import weakref

import torch

from weir_torch import _call_stack
from weir_torch._trace import backends, byte_ranges
from weir_torch._trace.buffer_records import encode_access
from weir_torch._trace.buffers import BufferTracker
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.streams import StreamTracker

_CALLS_TRITON = "triton_kernel_wrapper_mutation"
"""A higher-order operator that only launches a Triton kernel, which its launcher traces."""


class UndispatchedTracer:
    """Traces printing, pickling, numpy views, raw pointers and kernels that cannot be seen."""

    def __init__(
        self, emitter: EventEmitter, streams: StreamTracker, buffers: BufferTracker
    ) -> None:
        self._emitter = emitter
        self._streams = streams
        self._buffers = buffers
        self._numpy_arrays: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()

    def on_host_read(self, name: str, tensor: torch.Tensor, assumed: bool = False) -> None:
        for part in byte_ranges.strided_tensors(tensor, []) if self._buffers.host_buffers else ():
            buffer = self._buffers.find_host_buffer(byte_ranges.storage_start(part))
            if buffer is not None:
                reads = [encode_access(buffer, byte_ranges.TensorAccess(part, assumed=assumed))]
                self._emitter.emit(
                    {
                        "op": "host_access",
                        "name": name,
                        "reads": reads,
                        "site": _call_stack.user_frames(),
                    }
                )

    def on_print(self, tensor: torch.Tensor) -> None:
        """PyTorch turns dispatch modes off to print. It reads only the edges of a long tensor."""
        self.on_blocking_read(
            "repr", tensor, tensor.numel() > torch._tensor_str.PRINT_OPTS.threshold
        )

    def on_blocking_read(self, name: str, tensor: torch.Tensor, partly: bool = False) -> None:
        """Traces a read by the host that waits for the tensor's stream, if it is on a device."""
        self.on_host_read(name, tensor, assumed=partly)
        for part in byte_ranges.strided_tensors(tensor, []):
            access = byte_ranges.TensorAccess(part, assumed=partly)
            if access.backend is not None and access.start:
                stream = self._streams.current_stream_for(access.backend, part)
                reads = [encode_access(self._buffers.device_buffer(part, access.start), access)]
                self._streams.emit("launch", name=name, stream=stream, reads=reads)
                self._streams.emit("stream_sync", stream=stream)

    def on_constructed(self, tensor: torch.Tensor) -> None:
        """Traces the blocking copy by which `torch.tensor` fills its result, with dispatch off."""
        access = byte_ranges.TensorAccess(tensor, write=True)
        if access.backend and not tensor.is_cpu and access.start in self._buffers.unused_blocks:
            stream = self._streams.current_stream_for(access.backend, tensor)
            writes = [encode_access(self._buffers.device_buffer(tensor, access.start), access)]
            self._streams.emit("launch", name="tensor", stream=stream, writes=writes)
            self._streams.emit("stream_sync", stream=stream)

    def on_numpy_view(self, tensor: torch.Tensor, array: object) -> None:
        """Traces an assumed read: the array is probably read at once, but that cannot be seen."""
        for part in byte_ranges.strided_tensors(tensor, []):
            self._numpy_arrays.setdefault(byte_ranges.storage_start(part), array)
        self.on_host_read("numpy", tensor, assumed=True)

    def has_numpy_view(self, start: int) -> bool:
        return start in self._numpy_arrays

    def warn_if_shared_with_numpy(self, start: int) -> None:
        if self.has_numpy_view(start):
            self._emitter.not_modelled(
                "the host does not wait for this use of memory that a numpy array shares, "
                "and what is done through the array is not checked"
            )

    def on_raw_pointer(self, tensor: torch.Tensor) -> None:
        if backends.for_tensor(tensor) is not None:
            self._emitter.not_modelled(
                "a raw pointer to a device's tensor is taken, and a kernel given it is not checked"
            )

    def on_use_in_gloo_callback(self, arguments: object) -> None:
        if any(map(backends.for_tensor, byte_ranges.strided_tensors(arguments, []))):
            self._emitter.not_modelled(
                "a callback of a gloo future uses a device's tensor, and that use is not checked"
            )

    def trace_opaque(self, name: str, values: object, access_mode: str) -> None:
        """Traces work whose kernels are unseen, from its arguments or from its results."""
        if name == _CALLS_TRITON:
            return
        accesses, stream = [], None
        for tensor in byte_ranges.strided_tensors(values, []):
            access = byte_ranges.TensorAccess(tensor, assumed=True)
            backend, start = access.backend, access.start
            # A result that is already tracked is an argument, or a traced operator wrote it.
            if (
                backend is not None
                and start
                and (access_mode == "reads" or start not in self._buffers.device_buffers)
            ):
                stream = stream or self._streams.current_stream_for(backend, tensor)
                accesses.append(encode_access(self._buffers.buffer_for_use(access, stream), access))
        if stream is not None:
            self._emitter.not_modelled(
                f"the kernels of {name} are unseen; it is assumed to read its arguments "
                "and write its results, on the current stream",
                per_call_site=False,
            )
            launch = {"op": "launch", "name": name, "stream": stream, access_mode: accesses}
            self._emitter.emit(launch | {"site": _call_stack.user_frames()})
