"""Runs every case, and stores what is needed to check them on a machine with Weir.

run_cases.py weir FOLDER    a run directory for each case, and expected.json
run_cases.py csan FOLDER    csan.json, with what PyTorch's own sanitizer said
"""

import json
import sys
from pathlib import Path

import torch

import cases
import gpu
import weir_torch


def with_weir(folder):
    expected = {}
    for case in cases.CASES:
        with weir_torch.watch(folder / case.name, dump="1" if "dump" in case.name else None):
            case.run()
        cases.reset_device()
        expected[case.name] = {"findings": sorted(case.findings), "lines": sorted(case.lines)}
    (folder / "expected.json").write_text(json.dumps(expected))
    print(f"ran {len(expected)} cases with PyTorch {torch.__version__} on", end=" ")
    print(torch.cuda.get_device_name() if gpu.REAL else "the mock")


def with_csan(folder):
    from torch.cuda import _sanitizer

    mode, verdicts, errors = _sanitizer.cuda_sanitizer.dispatch, {}, []
    # It would raise them, and stop the case.
    check = mode.event_handler._handle_kernel_launch
    mode.event_handler._handle_kernel_launch = lambda *launch: errors.extend(check(*launch))
    for case in (case for case in cases.CASES if case.csan):
        errors.clear()
        with mode:
            case.run()
        cases.reset_device()
        verdicts[case.name] = {"recorded": case.csan, "said": "reported" if errors else "silent"}
    (folder / "csan.json").write_text(json.dumps(verdicts))


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    {"weir": with_weir, "csan": with_csan}[sys.argv[1]](Path(sys.argv[2]))
