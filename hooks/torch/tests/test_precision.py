"""`weir run --check-precision`, with faulty kernels and with PyTorch's own."""

import json
import re
import sys

import pytest
import torch

from commands import (
    PROGRAMS,
    TESTS,
    expected_findings,
    findings_of,
    python,
    reported_findings,
    weir,
)

FAULTY_KERNELS = PROGRAMS / "faulty_kernels.py"

TRAINING = """
import os, torch, warnings
from torch import nn
warnings.simplefilter("ignore")
library = torch.library.Library("aten", "IMPL")
library.impl("tanh", lambda x: (2 * (2 * x).sigmoid() - 1).half().to(x.dtype), "CPU")
torch.library.define("mine::twice", "(Tensor x) -> Tensor")
torch.library.impl("mine::twice", "CPU", lambda x: print("twice") or 2 * x)
torch.manual_seed(0)
class Block(nn.Linear):
    def forward(self, x):
        return torch.tanh(super().forward(x))
model = nn.Sequential(Block(8, 8), nn.Dropout(), nn.LayerNorm(8), nn.Linear(8, 2))
optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
for _ in range(2):
    model(torch.ops.mine.twice(torch.randn(4, 8))).square().mean().backward()
    optimizer.step()
with torch.inference_mode():
    print(model(torch.randn(4, 8)).tolist(), torch.rand(1).item())
"""


def test_a_faulty_kernel_is_one_finding_and_the_results_do_not_change(tmp_path):
    program, run = tmp_path / "train.py", tmp_path / "run"
    program.write_text(TRAINING)
    options = "--check-precision", "--no-torch-trace", "--out", run

    done = weir("run", *options, "--", sys.executable, program, exits=(1,))

    assert done.stdout == python(program).stdout
    (finding,) = findings_of(run)
    assert (finding["kind"], finding["severity"]) == ("imprecise", "error")
    assert (finding["operator"], finding["module"], finding["step"]) == ("tanh", "0", 1)
    assert finding["site"][0].endswith("train.py:12")
    assert finding["inputs"] == [{"name": "self", "dtype": "float32", "shape": [4, 8]}]
    assert finding["measured"]["error"] > 10 * finding["measured"]["bound"]
    assert re.search(r"precision was checked in \d+ calls of \d+ operators", done.stderr)
    assert "not checked in `mine.twice`: there is no float64 reference" in done.stderr
    (trace,) = json.loads((run / "findings.json").read_text())["traces"]
    assert {"linear", "mm", "_foreach_addcdiv_"} <= set(trace["precision"]["operators"])
    stored = json.loads(
        weir("check", "--format", "json", trace["file"], cwd=run, exits=(1,)).stdout
    )
    assert stored["traces"][0]["findings"] == trace["findings"]


@pytest.mark.slow
def test_each_planted_fault_is_found_at_its_line_and_nothing_else_is(tmp_path):
    python(FAULTY_KERNELS, tmp_path)
    lines = enumerate(FAULTY_KERNELS.read_text().splitlines(), 1)
    marked = {(m[1], n) for n, line in lines if (m := re.search(r"# imprecise: (\w+)", line))}

    report = weir("check", "--format", "json", *tmp_path.iterdir(), exits=(1,))

    traces = json.loads(report.stdout)["traces"]
    found = [finding for trace in traces for finding in trace["findings"]]
    places = [(each["operator"], int(each["site"][0].rpartition(":")[2])) for each in found]
    assert sorted(places) == sorted(marked)
    assert all(trace["precision"]["operators"] for trace in traces)
    assert "hook failed" not in report.stdout
    (huge,) = (trace for trace in traces if trace["precision"]["partial_calls"])
    assert "element [2099, 2047]" in huge["findings"][0]["message"]


@pytest.mark.slow
def test_pytorchs_own_kernels_pass_on_hard_inputs(tmp_path):
    # Some of the 16-bit kernels of older versions do overflow on these.
    types = "float32" if torch.__version__ < "2.10" else "float32,bfloat16,float16"
    command = sys.executable, PROGRAMS / "hard_inputs.py", "--types", types, "--share", 3

    done = weir("run", "--check-precision", "--out", tmp_path, "--", *command)

    assert findings_of(tmp_path) == []
    assert "hook failed" not in done.stderr
    assert "no float64 reference" not in done.stderr


@pytest.mark.slow
def test_torch_npus_fused_operators_have_references(tmp_path):
    program = PROGRAMS / "npu_precision.py"
    options = "--check-precision", "--no-torch-trace", "--out", tmp_path
    command = *options, "--", sys.executable, program

    done = weir("run", *command, exits=(1,), PYTHONPATH=TESTS / "mock_devices/ascend")

    assert reported_findings(findings_of(tmp_path)) == expected_findings(program)
    assert "not checked in `npu" not in done.stderr
