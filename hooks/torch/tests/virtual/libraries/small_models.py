"""The model and data that the features share."""

import torch
from torch import nn

WIDTH = 16


def perceptron(blocks=4):
    return nn.Sequential(
        *[nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in range(blocks)]
    )


def batches(count=3):
    return torch.randn(count, 8, WIDTH, generator=torch.Generator().manual_seed(1))


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)


def train(model, inputs, optimizer=None):
    optimizer = optimizer or sgd(model)
    for batch in inputs:
        optimizer.zero_grad()
        model(batch).float().square().mean().backward()
        optimizer.step()
    return list(model.parameters())


def with_tolerance(tolerance):
    """For a feature that computes in a 16-bit type on the GPU."""

    def mark(feature):
        feature.tolerance = tolerance
        return feature

    return mark
