"""What this process is in its job, and its private files."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import torch

# Innermost launcher first, as in Weir's own runtime.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("RANK_ID", "RANK_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)

_last_in_group: tuple[int, int] | None = None


def place() -> tuple[int, int]:
    """Its rank and the count of ranks: by its process group, or else by its launcher."""
    note_group()
    if _last_in_group is not None:
        return _last_in_group
    for rank_name, count_name in _LAUNCHERS:
        rank, count = os.environ.get(rank_name, ""), os.environ.get(count_name, "")
        if rank.isdecimal():
            return int(rank), max(int(count) if count.isdecimal() else 1, int(rank) + 1)
    return 0, 1


def note_group() -> None:
    """Remembers its place in the process group, which may be gone by the time that is needed."""
    global _last_in_group
    group = torch.distributed
    if group.is_available() and group.is_initialized() and group.get_world_size() > 1:
        _last_in_group = group.get_rank(), group.get_world_size()


def loads_data() -> bool:
    """Whether it is a DataLoader's worker, whose modules are no part of a training step."""
    return torch.utils.data.get_worker_info() is not None


def make_folders(folder: Path) -> None:
    if not folder.is_dir():
        make_folders(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def create(file: Path) -> int:
    """Opens a file that is new, and that only its owner can read."""
    return os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def say(message: str) -> None:
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    if sys.stderr is not None:
        print(f"weir: {shown}", file=sys.stderr)
