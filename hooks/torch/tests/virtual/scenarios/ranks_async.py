"""The result of an asynchronous all-reduce is read."""

import torch
import torch.distributed as dist


def main(late_wait=False):
    values = torch.full((256,), dist.get_rank() + 1.0, device="cuda")
    work = dist.all_reduce(values, async_op=True)  # races if late_wait
    if not late_wait:
        work.wait()
    total = values.sum().item()  # races if late_wait
    work.wait()
    return total
