"""Races that must change their results when each command runs as late as it can.

Each prints whether it got the result of program order. A wait that CUDA lacks would hide one.
"""

import torch
from torch import cuda

WORKSPACE_BYTES = 8 << 20  # the test asks cuBLAS for this size


def workspace():
    victim = torch.ones(WORKSPACE_BYTES // 4, device="cuda")
    matrix, side = torch.ones(2, 2, device="cuda"), cuda.Stream()
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        total = victim[:8].sum()
    del victim
    (matrix @ matrix).cpu()
    side.synchronize()
    return total.item() == 8


def read_without_waiting(compute):
    x = torch.rand(4, 4, device="cuda") + 1
    cuda.synchronize()
    result = compute(x)
    with cuda.stream(cuda.Stream(result.device)):
        early = result.cpu()
    kept.append((x, result))  # so that no later result finds itself in reused memory
    return early.equal(result.cpu())


kept = []
print("workspace", workspace())
for name, compute in {
    "converting_copy_between_devices": lambda x: x.t().to("cuda:1", torch.half),
    "launch_after_a_wait": lambda x: x.masked_fill_(x > 0, x.new_full((), 7)),
    "size_from_data": lambda x: x.nonzero(),
    "mask": lambda x: x[x > 0],
    "solver": lambda x: torch.linalg.inv_ex(x).inverse,
    "fft": torch.fft.rfft,
    "jiterator": torch.lgamma,
    "random": torch.rand_like,
}.items():
    print(name, read_without_waiting(compute))
