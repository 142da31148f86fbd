"""Describes the stages of torch.distributed.pipelining that this rank runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from weir_torch._dump.parallel.instances import LiveInstances

_stages = LiveInstances("_PipelineStageBase", "torch.distributed.pipelining.stage")


def watch() -> None:
    _stages.watch()


def describe(path_of: Callable[[Module], str | None]) -> list[dict[str, object]]:
    """The stages whose modules have been called, and so have a path."""
    found = [(stage, path_of(stage.submod)) for stage in _stages.all()]
    found.sort(key=lambda each: each[0].stage_index)
    return [_describe(stage, path) for stage, path in found if path is not None]


def _describe(stage: Any, path: str) -> dict[str, object]:
    group = stage.group or torch.distributed.group.WORLD
    members = torch.distributed.get_process_group_ranks(group)
    holders = stage.stage_index_to_group_rank
    return {
        "module": path,
        "index": stage.stage_index,
        "count": stage.num_stages,
        "ranks": [members[holders[index]] for index in range(stage.num_stages)],
        "microbatches": stage.chunks or 0,
    }
