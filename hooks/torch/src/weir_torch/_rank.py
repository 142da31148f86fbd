"""Finds this process's rank and the world size.

Launchers' variables are read by the same rule as in Java's `LauncherEnvironment`. One table of
cases tests both.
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


class RankInfo(NamedTuple):
    rank: int
    world_size: int


_group_rank: RankInfo | None = None

pinned_rank: int | None = None
"""The rank whose folder `watch` has created. All output of that block must go there."""


def current() -> RankInfo:
    """The rank in the process group, or else from the launcher, or else the `mp.spawn` index."""
    found = stated() or RankInfo(0, 1)
    if pinned_rank is None:
        return found
    return RankInfo(pinned_rank, max(found.world_size, pinned_rank + 1))


def stated() -> RankInfo | None:
    """The same, or None if nothing has given this process a rank."""
    _remember_group_rank()
    return _group_rank or _from_launcher(os.environ) or _from_spawn_index()


def _remember_group_rank() -> None:
    """Remembers the rank in the process group, which may be destroyed before the rank is needed."""
    global _group_rank
    group = torch.distributed
    if group.is_available() and group.is_initialized() and group.get_world_size() > 1:
        _group_rank = RankInfo(group.get_rank(), group.get_world_size())


def _from_launcher(environment: Mapping[str, str]) -> RankInfo | None:
    for rank_name, size_name in _LAUNCHERS:
        rank = _parse_number(environment, rank_name)
        if rank is not None and not _is_spurious_rank(environment, rank_name):
            return RankInfo(rank, max(_world_size(environment, size_name), rank + 1))
    return None


def _from_spawn_index() -> RankInfo | None:
    process = vars(multiprocessing.current_process())
    if getattr(process.get("_target"), "__module__", None) != "torch.multiprocessing.spawn":
        return None
    index = process["_args"][1]
    return RankInfo(index, index + 1)


def _world_size(environment: Mapping[str, str], name: str) -> int:
    if name == _DTENSOR_JOBS:
        return environment.get(name, "").count(",") + 1
    return _parse_number(environment, name) or 1


def _is_spurious_rank(environment: Mapping[str, str], rank_name: str) -> bool:
    """Whether Slurm set the variable for a batch script or an interactive shell, not for a rank."""
    if rank_name == _SLURM:
        return _is_outside_slurm_step(environment) or _is_slurm_shell(environment)
    from_slurm = rank_name == _PMI and "MPI_LOCALRANKID" not in environment
    return from_slurm and _parse_number(environment, _PMI) == 0 and _is_slurm_shell(environment)


def _is_outside_slurm_step(environment: Mapping[str, str]) -> bool:
    if "SLURM_STEP_ID" in environment:
        return _parse_number(environment, "SLURM_STEP_ID") is None
    return "SLURM_JOB_ID" in environment and "SLURM_JOB_NODELIST" in environment


def _is_slurm_shell(environment: Mapping[str, str]) -> bool:
    if "SLURM_PTY_PORT" not in environment or _parse_number(environment, _SLURM) != 0:
        return False
    task = _parse_number(environment, "SLURM_TASK_PID")
    try:
        return task is None or os.readlink(f"/proc/{task}/fd/0").startswith("/dev/pt")
    except OSError:
        return False


def _parse_number(environment: Mapping[str, str], name: str) -> int | None:
    value = environment.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
