"""A NaN on the mock NPU, whose task queue counts the times that something waits for it."""

import torch
import torch_npu

side = torch.npu.Stream(0x7100)
before = torch_npu.queue.drains
x = torch.ones(4)
for _ in range(300):
    x = x * 1
with side:
    y = (-torch.ones(4)).sqrt()  # found: non-finite
(x * 2).tolist()
print("waits:", torch_npu.queue.drains - before)
