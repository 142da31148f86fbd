"""This process's rank, and the count of ranks.

The rule for the environment is that of Java's `LauncherEnvironment`. One table tests both.
"""

from __future__ import annotations

import multiprocessing
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

import torch

_SLURM, _PMI, _DTENSOR_JOBS = "SLURM_PROCID", "PMI_RANK", "DTENSOR_JOBS"

# Innermost launcher first.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    (_PMI, "PMI_SIZE"),
    ("RANK_ID", "RANK_SIZE"),
    ("DTENSOR_CLIENT_ID", _DTENSOR_JOBS),
    (_SLURM, "SLURM_NTASKS"),
)


class Place(NamedTuple):
    rank: int
    ranks: int


_last_in_group: Place | None = None

claimed: int | None = None
"""The rank whose folder `watch` has taken, and to which all that it keeps must go."""


def place() -> Place:
    """By its process group, or else by its launcher, or else by its index under `mp.spawn`."""
    note_group()
    found = _last_in_group or stated(os.environ) or _spawned() or Place(0, 1)
    return found if claimed is None else Place(claimed, max(found.ranks, claimed + 1))


def note_group() -> None:
    """Remembers its place in the process group, which may be gone by the time that is needed."""
    global _last_in_group
    group = torch.distributed
    if group.is_available() and group.is_initialized() and group.get_world_size() > 1:
        _last_in_group = Place(group.get_rank(), group.get_world_size())


def stated(environment: Mapping[str, str]) -> Place | None:
    for rank_name, count_name in _LAUNCHERS:
        rank = _number(environment, rank_name)
        if rank is not None and not _is_no_rank(environment, rank_name):
            return Place(rank, max(_count(environment, count_name), rank + 1))
    return None


def _spawned() -> Place | None:
    process = vars(multiprocessing.current_process())
    if getattr(process.get("_target"), "__module__", None) != "torch.multiprocessing.spawn":
        return None
    index = process["_args"][1]
    return Place(index, index + 1)


def _count(environment: Mapping[str, str], name: str) -> int:
    if name == _DTENSOR_JOBS:
        return environment.get(name, "").count(",") + 1
    return _number(environment, name) or 1


def _is_no_rank(environment: Mapping[str, str], rank_name: str) -> bool:
    if rank_name == _SLURM:
        return _is_outside_a_step(environment) or _is_slurm_shell(environment)
    from_slurm = rank_name == _PMI and "MPI_LOCALRANKID" not in environment
    return from_slurm and _number(environment, _PMI) == 0 and _is_slurm_shell(environment)


def _is_outside_a_step(environment: Mapping[str, str]) -> bool:
    if "SLURM_STEP_ID" in environment:
        return _number(environment, "SLURM_STEP_ID") is None
    return "SLURM_JOB_ID" in environment and "SLURM_JOB_NODELIST" in environment


def _is_slurm_shell(environment: Mapping[str, str]) -> bool:
    if "SLURM_PTY_PORT" not in environment or _number(environment, _SLURM) != 0:
        return False
    task = _number(environment, "SLURM_TASK_PID")
    try:
        return task is None or os.readlink(f"/proc/{task}/fd/0").startswith("/dev/pt")
    except OSError:
        return False


def _number(environment: Mapping[str, str], name: str) -> int | None:
    value = environment.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
