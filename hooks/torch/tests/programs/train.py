"""An ordinary training script. `fault` puts one layer 1% off from step 2, on the last rank."""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn

import gloo_threads


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(8, 16), nn.ReLU(inplace=True), nn.Dropout(0.1))
        self.middle = nn.Linear(16, 16)
        self.head = nn.Linear(16, 2)

    def forward(self, x):
        return self.head(torch.tanh(self.middle(self.encoder(x))))


rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
torch.manual_seed(0)
model = net = Net()
if ranks > 1:
    dist.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
criterion = nn.MSELoss()
torch.manual_seed(1 + rank)
for step in range(1, 4):
    if step == 2 and "fault" in sys.argv and rank == ranks - 1:
        net.middle.register_forward_hook(lambda _, __, out: out * 1.01)
    optimizer.zero_grad()
    loss = criterion(model(torch.randn(4, 8)), torch.randn(4, 2))
    loss.backward()
    optimizer.step()
    print(loss.item().hex(), torch.rand(1).item().hex())
if ranks > 1:
    del model, loss
    gloo_threads.destroy_group()
