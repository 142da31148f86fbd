"""A wrong mask for an attention module of the transformers library."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from matrix.editing import around
from matrix.training import Fault


def wrong_mask(name: str, path: str, visible: Callable[[Tensor], Tensor]) -> Fault:
    """`visible` takes how far each key lies before its query, and says whether it is attended."""

    def attend(original: Callable[..., Any], hidden_states: Tensor, **kwargs: Any) -> Any:
        positions = torch.arange(hidden_states.shape[1])
        hidden = ~visible(positions[:, None] - positions)
        mask = hidden_states.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)
        return original(hidden_states, **kwargs | {"attention_mask": mask[None, None]})

    return Fault(name, path, around("forward", attend))
