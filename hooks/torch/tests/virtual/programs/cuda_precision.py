"""Uses CUDA's own operators under --check-precision. Only the lines marked `found` are wrong."""

import warnings

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

warnings.simplefilter("ignore")
torch.manual_seed(0)


def train(model, *shape, dtype=torch.float32, **optimizer_options):
    model.to("cuda", dtype)
    optimizer = torch.optim.AdamW(model.parameters(), **optimizer_options)
    result = model(torch.randn(shape, device="cuda", dtype=dtype))
    result = result[0] if isinstance(result, tuple) else result
    result.backward(torch.randn_like(result))
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()


def attend(backend, dtype, **options):
    query, key, value = (
        torch.randn(2, 2, 20, 16, device="cuda", dtype=dtype, requires_grad=True) for _ in range(3)
    )
    with sdpa_kernel(backend):
        result = functional.scaled_dot_product_attention(query, key, value, **options)
    result.backward(torch.randn_like(result))


for dtype in torch.float32, torch.bfloat16:
    blocks = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.MaxPool2d(2), nn.RMSNorm(3)
    train(nn.Sequential(*blocks, nn.LayerNorm(3), nn.LogSigmoid()), 2, 3, 8, 8, dtype=dtype)
    train(nn.LSTM(4, 8, 2, bidirectional=True), 5, 2, 4, dtype=dtype, fused=True)
    train(nn.GRUCell(4, 8), 2, 4, dtype=dtype, fused=True)
    mask = torch.full((20, 20), -torch.inf, device="cuda", dtype=dtype).triu(1)
    attend(SDPBackend.EFFICIENT_ATTENTION, dtype, attn_mask=mask)
attend(SDPBackend.FLASH_ATTENTION, torch.float16, is_causal=True)
attend(SDPBackend.CUDNN_ATTENTION, torch.bfloat16, is_causal=True)

linear, scaler = nn.Linear(8, 4).cuda(), torch.amp.GradScaler(init_scale=2.0**20)
optimizer = torch.optim.SGD(linear.parameters(), fused=True)
for _ in range(6):
    with torch.autocast("cuda"):
        loss = functional.cross_entropy(linear(torch.randn(4, 8).cuda()), torch.arange(4).cuda())
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()

x, side = torch.randn(64, 64, device="cuda"), torch.cuda.Stream()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    x.cos()
graph.replay()
torch.cuda.synchronize()

# The check waits for each stream, and those waits must not order the two.
with torch.cuda.stream(side):
    x.mul_(2)
x.add_(1)  # found: race
torch.cuda.synchronize()

library = torch.library.Library("aten", "IMPL")
library.impl("mm", lambda a, b: (a.half().float()[:, :, None] * b.half().float()).sum(1), "CUDA")
torch.backends.cuda.matmul.allow_tf32 = True
x @ x
torch.backends.cuda.matmul.allow_tf32 = False
x @ x  # found: imprecise
