"""A Triton kernel updates a tensor on a side stream."""

import torch
import triton
import triton.language as tl


@triton.jit
def increment(values, BLOCK: tl.constexpr):
    block = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(block, tl.load(block) + 1)


def main(no_wait=False):
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    values = torch.full((256,), 3.0, device="cuda")
    side.wait_stream(default)
    with torch.cuda.stream(side):
        increment[(2,)](values, BLOCK=128)  # races if no_wait
    if not no_wait:
        default.wait_stream(side)
    return values.sum().item()  # races if no_wait
