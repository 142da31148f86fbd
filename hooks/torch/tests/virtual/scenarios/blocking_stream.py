"""A stream that another library made with no flags is ordered with the default stream."""

import ctypes

import torch


def main():
    handle = ctypes.c_void_p()
    torch.cuda.check_error(torch.cuda.cudart().cudaStreamCreate(ctypes.addressof(handle)))
    values = torch.full((16,), 3.0, device="cuda")
    with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
        values.add_(1)
    return values.sum().item()
