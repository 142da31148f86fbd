"""One training step with a checkpoint and a Triton kernel, whose backward has its own thread."""

import torch
import triton
import triton.language as tl
from torch import nn
from torch.utils.checkpoint import checkpoint


@triton.jit
def double(source, target, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(target + offsets, 2 * tl.load(source + offsets))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(8, 8)
        self.block = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8))

    def forward(self, x):
        doubled = torch.empty_like(x)
        double[(1,)](x, doubled, BLOCK=32)
        hidden = self.first(doubled).sigmoid()  # squashes
        return checkpoint(self.block, hidden, use_reentrant=True)


torch.backends.cuda.matmul.allow_tf32 = True
model = Model().cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
model(torch.ones(4, 8, device="cuda")).square().mean().backward()
optimizer.step()
