"""Synthetic tasks that a small model can learn in a few dozen steps."""

import torch

from matrix.training import Batch, Size

VOCABULARY = 96
CLASSES = 10


def next_tokens(rows: int, length: int) -> Batch:
    """Each token is a function of the one before it, except for a tenth that are random."""
    tokens = torch.randint(VOCABULARY, (rows, length + 1))
    follows = torch.rand(rows, length) < 0.9
    for position in range(length):
        successors = (5 * tokens[:, position] + 3) % VOCABULARY
        tokens[:, position + 1] = successors.where(follows[:, position], tokens[:, position + 1])
    return Batch((tokens[:, :-1].contiguous(),), tokens[:, 1:].contiguous())


def text(size: Size) -> Batch:
    return next_tokens(4, size.length)


def clusters(rows: int, *shape: int) -> Batch:
    """Each row is its class's fixed pattern, under twice as much noise."""
    patterns = torch.randn(CLASSES, *shape, generator=torch.Generator().manual_seed(0))
    labels = torch.randint(CLASSES, (rows,))
    return Batch((0.5 * patterns[labels] + torch.randn(rows, *shape),), labels)


def images(size: Size) -> Batch:
    side = 8 + size.length // 4
    return clusters(8, 3, side, side)
