"""The bytes that a view covers, against those that writing through it changes."""

import itertools
import random

import torch

from weir_torch._trace.byte_ranges import byte_span, strided_runs


def bytes_of(run, counts, strides):
    corners = itertools.product(*map(range, counts))
    starts = (sum(i * stride for i, stride in zip(each, strides, strict=True)) for each in corners)
    return {start + byte for start in starts for byte in range(run)}


def test_any_view_is_described_exactly():
    rng = random.Random(1)
    for _ in range(500):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        strides = [rng.choice([0, 1, 2, 3, 4, 8, 12, 16, 40]) for _ in shape]
        storage = torch.zeros(500, dtype=torch.int16)
        view = storage.as_strided(shape, strides).fill_(-1)
        written = set(storage.view(torch.uint8).nonzero().flatten().tolist())

        assert bytes_of(**strided_runs(view)) == written, (shape, strides)
        assert byte_span(view) == (max(written) + 1, len(written) == max(written) + 1)


def test_dimensions_that_continue_each_other_are_merged():
    columns = torch.zeros(5, 7, 4)[..., :2]
    assert strided_runs(columns) == {"run": 8, "counts": [35], "strides": [16]}
