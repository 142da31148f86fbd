"""Seeds a CPU generator from a CUDA generator's state. This needs no virtual GPU."""

from __future__ import annotations

import hashlib
import struct

import torch

from weir_torch._virtual.host_views import CPU

Seed = tuple[int, int]
"""A CUDA generator's seed and offset, which together seed one operator."""

GENERATOR_STATE = struct.Struct("QQ")


def cpu_generator(seed: Seed) -> torch.Generator:
    """The CPU's generator keeps only 32 bits of a seed, so every input bit must reach those."""
    digest = hashlib.blake2b(GENERATOR_STATE.pack(*(each % 2**64 for each in seed)), digest_size=8)
    return torch.Generator(CPU).manual_seed(int.from_bytes(digest.digest(), "little") >> 1)
