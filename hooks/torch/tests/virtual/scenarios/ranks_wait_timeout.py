"""A wait with a timeout blocks the host, so afterwards any stream may read the result."""

from datetime import timedelta

import torch
import torch.distributed as dist


def main():
    values = torch.full((16,), dist.get_rank() + 1.0, device="cuda")
    dist.all_reduce(values, async_op=True).wait(timeout=timedelta(minutes=2))
    with torch.cuda.stream(torch.cuda.Stream()):
        return values.sum().item()
