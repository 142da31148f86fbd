"""Hides the dump's own tensor operations from the program and from the trace."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch
from torch._C import (
    DisableTorchFunction,
    _DisableFuncTorch,
    _DisableTorchDispatch,
    _set_grad_enabled,
)

from weir_torch._trace.emitter import thread_state


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Runs a block outside the trace, autograd, `torch.func` and every mode."""
    with _DisableTorchDispatch(), _DisableFuncTorch(), DisableTorchFunction():
        # It runs for each dumped tensor, and `muted` and `no_grad` would triple its cost.
        was_muted, had_grad = thread_state.muted, torch.is_grad_enabled()
        try:
            thread_state.muted = True
            _set_grad_enabled(False)
            yield
        finally:
            _set_grad_enabled(had_grad)
            thread_state.muted = was_muted
