"""Hides the dump's own tensor operations from the program and from the trace."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch

from weir_torch._trace import emitter


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Runs a block outside the trace, autograd, `torch.func` and every mode."""
    with (
        emitter.muted(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch._C.DisableTorchFunction(),
        torch.no_grad(),
    ):
        yield
