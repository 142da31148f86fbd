"""Packs int4 weights, and multiplies by them.

The packed layout is that of a tensor core's operand. It is reproduced, and not replaced by a
simpler one, because checkpoints store it.
"""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent

# A row's index splits into (tile, row in tile), and a column's into (tile, word, pair, lane, half).
# The packed order is: row tile, column tile, row in tile, lane, word, half, pair.
_TILE_ROWS = 8
_WORD_SHAPE = (4, 4, 2)
_PACKED_ORDER = (0, 2, 1, 5, 3, 6, 4)
_UNPACKED_ORDER = tuple(map(_PACKED_ORDER.index, range(len(_PACKED_ORDER))))


@cpu_equivalent("_convert_weight_to_int4pack")
def _pack_int4(pairs: Tensor, _inner_tiles: int, *, results: tuple[Tensor]) -> Tensor:
    """Each byte of `pairs` holds two columns, the first in its high half."""
    row_tiles, column_tiles, _, words = results[0].shape
    pairs = torch.nn.functional.pad(pairs, (0, 0, 0, -len(pairs) % _TILE_ROWS))
    values = torch.stack((pairs >> 4, pairs & 0xF), -1)
    values = values.view(row_tiles, _TILE_ROWS, column_tiles, words, *_WORD_SHAPE)
    low, high = values.permute(_PACKED_ORDER).reshape(-1, 2).unbind(1)
    return (low | high << 4).view(torch.int32).view(results[0].shape)


@cpu_equivalent("_weight_int4pack_mm")
def _int4_product(input: Tensor, packed: Tensor, group_size: int, groups: Tensor) -> Tensor:
    row_tiles, column_tiles, _, words = packed.shape
    pairs = packed.view(torch.uint8)
    values = torch.stack((pairs & 0xF, pairs >> 4), -1)
    unpacked_shape = (row_tiles, _TILE_ROWS, column_tiles, words, *_WORD_SHAPE)
    values = values.view([unpacked_shape[each] for each in _PACKED_ORDER]).permute(_UNPACKED_ORDER)
    values = values.reshape(row_tiles * _TILE_ROWS, -1, group_size).float()
    scales, zero_points = groups.float().transpose(0, 1).split(1, -1)
    return input.float() @ ((values - 8) * scales + zero_points).flatten(1).T
