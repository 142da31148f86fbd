"""Counts where each converted tensor in a safetensors file differs from PyTorch's conversion."""

import sys

import torch
from safetensors.torch import load_file

tensors = load_file(sys.argv[1])
source = tensors["source"]
for name, actual in sorted(tensors.items()):
    if "float" in name:
        assert actual.dtype == getattr(torch, name)
        ours, theirs = actual.double(), source.to(actual.dtype).double()
        same_bits = ours.view(torch.int64) == theirs.view(torch.int64)
        differs = ~(same_bits | (ours.isnan() & theirs.isnan()))
        if name == "float8_e4m3fn":
            # On overflow, older versions of PyTorch give a NaN, and newer ones the largest value.
            differs &= ~(source.abs() > 464)
        print(name, "has", int(differs.sum()), "differences")
