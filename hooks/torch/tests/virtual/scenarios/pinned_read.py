"""The host reads the result of a download that does not block."""

import torch


def main(no_wait=False):
    squares = torch.arange(16.0, device="cuda").square()
    on_host = squares.to("cpu", non_blocking=True)  # races if no_wait
    if not no_wait:
        torch.cuda.current_stream().synchronize()
    return on_host.sum().item()  # races if no_wait
