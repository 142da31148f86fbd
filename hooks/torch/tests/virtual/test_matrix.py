"""A slice of the matrix in benchmarks/, and the checks of one run on its models, all on the CPU."""

import json
import sys

from commands import ROOT, findings_of, run, weir

MATRIX = [sys.executable, ROOT / "benchmarks/diff_matrix.py"]


def repeated(option, *values):
    return [word for value in values for word in (option, value)]


def test_a_slice_of_the_matrix_gets_its_right_answers(tmp_path):
    harmless = ["channels-last", "reversed-experts"]
    faults = ["swapped-gate", "eval-mode-norm", "detached-memory", "unnormalized-routing"]
    changes = repeated("--change", *harmless, *faults, "lower-triangle")
    run(*MATRIX, "dump", "tuning", tmp_path, "--type", "bfloat16*", *changes, HF_HUB_OFFLINE=1)

    lines = run(*MATRIX, "score", tmp_path, "--jobs", 1).stdout.splitlines()

    assert [line for line in lines if "/vs-" in line] == []
    assert any(line.startswith("| All | 0 of") and "| 5 of 5 " in line for line in lines)


def test_the_checks_of_one_run_are_silent_on_pytorchs_own_kernels(tmp_path):
    options = ["--strict", "--no-torch-trace", "--check-precision", "--check-numerics"]
    types = repeated("--type", "float32", "bfloat16-autocast", "float16")
    program = [*MATRIX, "train", "tuning", "held-out", "--size", "small", *types]

    done = weir("run", "--out", tmp_path, *options, "--", *program, HF_HUB_OFFLINE=1)

    assert done.stdout.count("trained ") == 10 * 3
    assert findings_of(tmp_path) == []
    assert "hook failed" not in done.stderr
    (trace,) = json.loads((tmp_path / "findings.json").read_text())["traces"]
    assert trace["operators_checked"].keys() == {"numerics", "precision"}
    assert min(trace["operators_checked"].values()) > 1000
