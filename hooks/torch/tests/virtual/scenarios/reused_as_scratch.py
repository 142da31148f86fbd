"""A block that a side stream still reads becomes a temporary inside an operator."""

import torch


def main():
    weights = torch.ones(16, 16, device="cuda")
    # cuBLAS cannot read a matrix with gaps in both dimensions, so mm makes a copy of 256 elements.
    strided = torch.zeros(32, 32, device="cuda")[::2, ::2]
    # This first product also lets cuBLAS allocate its workspace.
    product = weights @ weights

    side = torch.cuda.Stream()
    values = torch.full((256,), 3.0, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        total = values.sum()  # races
    del values
    torch.mm(strided, weights, out=product)  # races
    torch.cuda.current_stream().synchronize()
    side.synchronize()
    return total.item()
