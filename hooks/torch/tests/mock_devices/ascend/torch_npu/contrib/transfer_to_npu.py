"""Importing this makes a CUDA script run on the NPU."""

import torch

for _name in ("Stream", "Event", "current_stream", "set_stream", "synchronize", "empty_cache"):
    setattr(torch.cuda, _name, getattr(torch.npu, _name))
torch.Tensor.is_cuda = torch.Tensor.is_npu
