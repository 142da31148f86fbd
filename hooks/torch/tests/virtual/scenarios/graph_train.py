"""A whole training step is one graph, and each batch is copied into its input."""

import torch
from torch import nn


def main(side_upload=False):
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    model = nn.Sequential(nn.Linear(6, 12), nn.Dropout(0.2), nn.Linear(12, 3)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), capturable=True)
    inputs, targets = torch.randn(5, 6, device="cuda"), torch.randn(5, 3, device="cuda")

    def step():
        loss = nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        return loss

    # PyTorch asks for a warm-up on a side stream before a capture.
    side.wait_stream(default)
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
            optimizer.zero_grad()
    default.wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
    for batch in torch.randn(3, 5, 6):
        with torch.cuda.stream(side if side_upload else default):
            inputs.copy_(batch.pin_memory(), non_blocking=True)  # races if side_upload
        graph.replay()
    return loss.item()
