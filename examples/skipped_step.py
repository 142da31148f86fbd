"""Trains on several ranks, each of which skips a step whose own loss is not finite.

A rank that skips a step also skips its all-reduce, so the job hangs. With the argument `fixed`,
the ranks decide together.

    ./weir run -n 4 -- python examples/skipped_step.py
"""

import sys

import torch
import torch.distributed as dist

FIXED = sys.argv[1:] == ["fixed"]

dist.init_process_group("gloo")
weights = torch.ones(16, requires_grad=True)
for step in range(4):
    is_corrupt = dist.get_rank() == 1 and step == 2
    batch = torch.full((16,), float("nan") if is_corrupt else 0.5)
    loss = (weights * batch).sum()
    is_finite = loss.isfinite().int()
    if FIXED:
        dist.all_reduce(is_finite, dist.ReduceOp.MIN)
    if is_finite:
        (gradient,) = torch.autograd.grad(loss, weights)
        dist.all_reduce(gradient)
        weights.data -= 0.1 * gradient
    dist.barrier()
dist.destroy_process_group()
