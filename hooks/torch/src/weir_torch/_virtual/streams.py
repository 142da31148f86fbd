"""Waits for and between the devices' current streams."""

from __future__ import annotations

import ctypes

import torch

from weir_torch._virtual import library


def wait_as_program(device: int) -> None:
    """The wait that the real host code would make, which PyTorch reports to the trace."""
    torch._C._CudaStreamBase.synchronize(torch.cuda.current_stream(device))


def wait_untraced(device: int) -> None:
    with torch.cuda.device(device):
        torch.cuda.check_error(library.synchronize_stream(_current(device)))


def order_untraced(earlier_device: int, later_device: int) -> None:
    """Makes one device's current stream wait for what the other's holds now."""
    event = ctypes.c_void_p()
    with torch.cuda.device(earlier_device):
        torch.cuda.check_error(library.create_event(ctypes.byref(event)))
        torch.cuda.check_error(library.record_event(event, _current(earlier_device)))
    with torch.cuda.device(later_device):
        torch.cuda.check_error(library.wait_for_event(_current(later_device), event, 0))
    torch.cuda.check_error(library.destroy_event(event))


def _current(device: int) -> int:
    return int(torch._C._cuda_getCurrentRawStream(device))
