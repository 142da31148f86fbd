"""One rank makes a NaN at step 3, and DDP spreads it to the other."""

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
model = nn.parallel.DistributedDataParallel(nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in range(1, 6):
    x = torch.full((2, 4), -1.0 if (dist.get_rank(), step) == (1, 3) else 1.0)
    optimizer.zero_grad()
    loss = model(x.sqrt()).sum()  # found: non-finite
    loss.backward()
    optimizer.step()
    dist.all_reduce(loss)
    loss.item()
dist.destroy_process_group()
