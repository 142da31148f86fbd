"""Starts the computation of values, or says why this PyTorch cannot use a virtual GPU."""

from __future__ import annotations

import sys

import torch

from weir_torch import _process, _versions, _warnings

_OLDEST_PYTORCH = (2, 9)
_REMEDY = "install a CUDA build of PyTorch 2.9 or later, which needs no GPU to install"


def start() -> None:
    problem = _unsupported_reason() or _try_to_install()
    if problem is None:
        return
    _warnings.warn(problem)
    if _warnings.reaches_run():
        _process.print_message(problem)

    def refuse() -> None:
        raise RuntimeError(problem)

    # The device would accept every kernel and compute nothing.
    if torch.version.cuda is not None:
        torch.cuda._lazy_call(refuse)


def _unsupported_reason() -> str | None:
    pytorch = f"PyTorch {torch.__version__} in {sys.executable}"
    if torch.version.cuda is None:
        return f"{pytorch} was built without CUDA, so it cannot use a virtual GPU; {_REMEDY}"
    if _versions.major_minor(str(torch.__version__)) < _OLDEST_PYTORCH:
        return f"{pytorch} is too old to use a virtual GPU; {_REMEDY}"
    return None


def _try_to_install() -> str | None:
    try:
        from weir_torch._virtual import library  # noqa: F401
    except (OSError, AttributeError):
        return (
            "WEIR_VIRTUAL_GPUS is set, but the virtual GPU's library is not loaded in this "
            "process; whatever starts it must keep the LD_PRELOAD that `weir run` sets"
        )
    try:
        from weir_torch._virtual import installer

        installer.install()
    except Exception as failure:
        return _warnings.format_failure(failure, "so this process cannot use a virtual GPU")
    return None
