"""Trains a small model, and uploads each batch on a side stream while the last one is in use.

The training loop forgets to wait for the upload. With the argument `fixed`, it waits.

    ./weir run --virtual-gpus 1 -- python examples/prefetch.py
    ./weir shake --virtual-gpus 1 -- python examples/prefetch.py
"""

import sys

import torch

FIXED = sys.argv[1:] == ["fixed"]

torch.manual_seed(0)
batches = [torch.randn(32, 16).pin_memory() for _ in range(8)]
model = torch.nn.Linear(16, 16).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
upload = torch.cuda.Stream()


def start_upload(step: int) -> torch.Tensor:
    with torch.cuda.stream(upload):
        return batches[step % len(batches)].to("cuda", non_blocking=True)


upcoming = start_upload(0)
for step in range(len(batches)):
    if FIXED:
        torch.cuda.current_stream().wait_stream(upload)
    batch = upcoming
    batch.record_stream(torch.cuda.current_stream())
    upcoming = start_upload(step + 1)
    loss = torch.nn.functional.mse_loss(model(batch), batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.4f}")
