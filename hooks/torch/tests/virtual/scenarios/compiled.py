"""A compiled function, and its backward pass, read what a side stream updates."""

import torch


def scores(inputs, weights):
    return 3 * torch.relu(inputs @ weights).sum(dim=0)


def main(graphs=False, no_wait=False):
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    compiled_scores = torch.compile(scores, mode="reduce-overhead" if graphs else "default")
    inputs = torch.zeros(4, 4, device="cuda")
    weights = torch.ones(4, 4, device="cuda", requires_grad=True)
    # With graphs, the first steps warm up and capture, and the last ones replay.
    for _ in range(4):
        weights.grad = None
        side.wait_stream(default)
        with torch.cuda.stream(side):
            inputs.add_(1)  # races if no_wait
        if not no_wait:
            default.wait_stream(side)
        loss = compiled_scores(inputs, weights).sum()  # races if no_wait
        loss.backward()
    return loss.item(), weights.grad.sum().item()
