"""The values that virtual GPUs compute, and what is said when they cannot."""

import re

from commands import expected_findings, python, reported_findings, weir
from virtual_gpus import PROGRAMS

LATEST_SCHEDULE = ["--no-torch-trace", "--seed", "1", "--confirm", "0"]


def test_every_check_passes_and_is_clean_and_stable(virtual_gpus):
    program = PROGRAMS / "values.py"
    run = virtual_gpus.shake_run(program, options=["--runs", "2", "--confirm", "0"])
    checks = re.findall(r"@check\ndef (\w+)", program.read_text())
    assert run.output_of(0).splitlines() == [f"{name} passed" for name in checks]
    assert (run.report["verdict"], run.report["findings"]) == ("stable", [])


def test_operators_add_no_order_that_hides_a_race(virtual_gpus):
    run = virtual_gpus.shake_run(
        PROGRAMS / "unordered_results.py",
        options=LATEST_SCHEDULE,
        CUBLAS_WORKSPACE_CONFIG=":8192:1",
    )
    assert run.output_of(0).count("True") == 9
    assert (run.directory / "seed-1/rank0/stdout.log").read_text().count("False") == 9


def test_uncomputed_work_and_failed_assertions_are_reported_at_their_lines(virtual_gpus):
    program = PROGRAMS / "uncomputed_work.py"
    run = virtual_gpus.run(program)
    assert reported_findings(run.findings) == expected_findings(program)
    names = {re.search(r"`(\w+)`", each["message"])[1] for each in run.findings}
    assert names == {"cublasSdot_v2", "quantize_per_tensor", "remainder", "index"}
    total, *errors = run.stdout.splitlines()
    assert total == "4.0"
    assert ["CUDA error: device-side assert triggered" in each for each in errors] == [True, True]
    assert "index 9 is out of bounds" in run.stderr


def test_a_dump_matches_the_cpus(virtual_gpus):
    cpu, cuda = (
        virtual_gpus.run(PROGRAMS / "dumped_training.py", device, options=["--dump", "1,2"])
        for device in ("cpu", "cuda")
    )
    assert cuda.findings == []
    assert len(list(cuda.directory.glob("rank0/dump/step2/*.safetensors"))) > 5
    weir("diff", cpu.directory, cuda.directory)


def test_a_pytorch_that_is_too_old_is_refused_the_device():
    program = """
import torch
from weir_torch._virtual import support
torch.__version__ = "2.8.0"
support.start()
torch.cuda._queued_calls[-1][0]()  # what the first use of CUDA runs
"""
    done = python("-c", program, exits=(1,))
    assert "RuntimeError: PyTorch 2.8.0" in done.stderr
    assert "install a CUDA build of PyTorch 2.9 or later" in done.stderr
