"""NaNs on two streams, in a graph, a Triton kernel and a compiled region, with no wait between."""

import torch
import triton
import triton.language as tl
from torch import nn
from torch.cuda import _gpu_trace

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 1)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
side, negative = torch.cuda.Stream(), -torch.ones(8, device="cuda")

waits = []
for kind in ("stream", "event", "device"):
    getattr(_gpu_trace, f"register_callback_for_{kind}_synchronization")(lambda *_: waits.append(1))
_gpu_trace.register_callback_for_event_wait(lambda *_: waits.append(1))
torch.cuda.set_sync_debug_mode("error")

with torch.cuda.stream(side):
    raced = torch.ones(8, device="cuda")
    (-raced).acosh()  # found: non-finite
for step in range(1, 13):
    x = torch.rand(4, 8, device="cuda") + (1 if step < 9 else -1)
    optimizer.zero_grad()
    model(x.log()).sum().backward()  # found: non-finite
    optimizer.step()
raced.add_(1)  # found: race

torch.cuda.set_sync_debug_mode("default")
print("waits:", len(waits))
torch.cuda.synchronize()
print("counts a real one:", len(waits) > 0)

graph, source = torch.cuda.CUDAGraph(), torch.ones(8, device="cuda")
with torch.cuda.graph(graph):
    captured = source.sqrt()
for value in (4, -4):
    source.fill_(value)
    graph.replay()  # found: non-finite
    captured.sum().item()


@triton.jit
def square_root(x, out):
    offsets = tl.arange(0, 8)
    tl.store(out + offsets, tl.sqrt(tl.load(x + offsets)))


out = torch.empty_like(negative)
square_root[(1,)](negative, out)  # found: non-finite
out.tolist()


@torch.compile
def guarded(x):
    return torch.where(x > 0, x.log(), 0), x.rsqrt()


safe, unsafe = guarded(negative)  # found: non-finite
safe.sum().item()
unsafe.sum().item()
