"""Which calls `--check-precision` recomputes, and which part of a large one."""

import torch

from weir_torch._numerics.precision import windows
from weir_torch._numerics.precision.sampling import Sampler


def test_repeated_calls_back_off_and_a_new_site_or_shape_starts_again():
    sampler = Sampler()

    chosen = [call for call in range(1, 1001) if sampler.choose("mm", "a", (2, 2)) is not None]

    assert chosen[:9] == [1, 2, 3, 4, 6, 8, 11, 14, 18]
    assert len(chosen) < 30
    assert sampler.choose("mm", "b", (2, 2)) == sampler.choose("mm", "a", (2, 3)) == 0


def test_a_shape_that_changes_at_every_call_backs_off_too():
    sampler = Sampler()

    chosen = [size for size in range(10_000) if sampler.choose("cat", "a", (size,)) is not None]

    assert 32 < len(chosen) < 80


def test_a_large_product_is_cut_to_whole_rows_and_columns_that_move():
    left, right = torch.empty(50_000, 4096, device="meta"), torch.empty(4096, 3000, device="meta")
    result, axes = left @ right, windows.product_axes("self", "mat2")

    cuts = [windows.Window(axes, {"self": left, "mat2": right}, turn) for turn in range(3)]

    (rows, inner), (_, columns) = cuts[0].cut("self", left).shape, cuts[0].cut("mat2", right).shape
    assert inner == 4096
    assert max(rows, columns) * inner <= windows.PREFERRED_ELEMENTS
    assert cuts[0].cut("0", result).shape == (rows, columns)
    last, first, middle = (each.origin_in("0", result) for each in cuts)
    assert (last, first) == ([50_000 - rows, 3000 - columns], [0, 0])
    assert first < middle < last
