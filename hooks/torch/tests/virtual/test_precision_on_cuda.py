"""`--check-precision` on the CUDA build of PyTorch."""

import json

from commands import expected_findings, reported_findings
from virtual_gpus import PROGRAMS

ONLY_ON_CUDA = {
    "cudnn_batch_norm",
    "cudnn_batch_norm_backward",
    "_cudnn_rnn",
    "_cudnn_rnn_backward",
    "_fused_adamw_",
    "_fused_sgd_",
    "_fused_rms_norm_backward",
    "_thnn_fused_gru_cell",
    "_thnn_fused_gru_cell_backward",
    *(
        f"_scaled_dot_product_{kernel}_attention{direction}"
        for kernel in ("flash", "efficient", "cudnn")
        for direction in ("", "_backward")
    ),
}


def test_cudas_operators_are_checked_tf32_is_allowed_for_and_no_race_is_hidden(virtual_gpus):
    program = PROGRAMS / "cuda_precision.py"

    run = virtual_gpus.run(program, gpus=1, options=["--check-precision"], exits=(1,))

    assert reported_findings(run.findings) == expected_findings(program)
    (trace,) = json.loads((run.directory / "findings.json").read_text())["traces"]
    assert ONLY_ON_CUDA - set(trace["precision"]["operators"]) == set()
    assert "`cos`: a graph is being captured" in run.stderr
    assert "hook failed" not in run.stderr
