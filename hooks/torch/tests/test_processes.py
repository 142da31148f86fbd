"""A run reports how each process ended, and each process that the hook could not watch."""

import json
import sys

import pytest

from commands import PROGRAMS, TESTS, findings_of, run, weir

HOOK = TESTS.parent / "src"


@pytest.mark.slow
def test_only_a_process_that_did_not_end_normally_has_no_exit(tmp_path):
    done = weir("run", "--out", tmp_path, "--", sys.executable, PROGRAMS / "process_exits.py")

    ways = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    traces = json.loads((tmp_path / "findings.json").read_text())["traces"]
    complete = {ways[str(trace["pid"])]: trace["complete"] for trace in traces}
    assert len(complete) == 10
    assert {way for way in complete if not complete[way]} == {"killed", "gave up"}


@pytest.mark.slow
def test_signals_reach_the_program_and_only_a_killed_daemon_and_a_late_race_are_reported(tmp_path):
    done = weir(
        "run", "--out", tmp_path, "--", sys.executable, PROGRAMS / "interrupted.py", exits=(1,)
    )

    assert done.stdout == "arrived\n" * 60
    killed, race = findings_of(tmp_path)
    assert "was killed by signal 9" in killed["message"]
    assert race["kind"] == "race"
    assert "1 error, 1 warning" in done.stderr


def test_a_watched_block_that_raises_fails_strict(tmp_path):
    script = "import sys, weir_torch\nwith weir_torch.watch(sys.argv[1]): raise KeyError"
    run(sys.executable, "-c", script, tmp_path, PYTHONPATH=HOOK, exits=(1,))

    assert "ended with KeyError" in weir("check", "--strict", tmp_path, exits=(1,)).stdout


@pytest.mark.slow
def test_a_process_that_cannot_reach_weir_leaves_a_warning_in_the_run(tmp_path):
    script = "import torch, mock_devices.cuda; print(torch.ones(2).sum().item())"
    variables = {"WEIR_TRACE_SOCKET": tmp_path / "removed", "WEIR_RUN_DIR": tmp_path}
    done = run(sys.executable, "-c", script, PYTHONPATH=f"{HOOK}:{TESTS}", **variables)

    assert done.stdout == "2.0\n"
    [note] = tmp_path.glob("rank0/unreachable-*.jsonl")
    assert "tracing stopped" in weir("check", "--strict", note, exits=(1,)).stdout


@pytest.mark.slow
def test_kernel_check_says_that_it_does_nothing_on_cuda_even_if_the_program_crashes(tmp_path):
    script = (
        "import os, torch, mock_devices.cuda; torch.ones(1);"
        "print([name for name in os.environ if 'QUEUE' in name or 'ASCEND' in name], flush=True);"
        "os._exit(9)"
    )
    command = ["--kernel-check", "--", sys.executable, "-c", script]
    done = weir("run", "--out", tmp_path, *command, exits=(3,))

    [finding] = findings_of(tmp_path)
    assert finding["message"].startswith("--kernel-check does nothing for PyTorch on CUDA")
    assert done.stdout == "[]\n"
    assert "weir: set" not in done.stderr


USES_THE_API = (
    "import sys, torch, weir_torch\n"
    "with weir_torch.watch(sys.argv[1]):\n"
    "    weir_torch.dump('x', None), weir_torch.end_step(), weir_torch.manual_steps()\n"
    "print('went on')"
)


def bare_torch(folder, version):
    """Writes a `torch` module that has a version, and nothing for the hook to patch."""
    (folder / "torch.py").write_text(
        f"__version__ = {version!r}\nclass distributed: is_available = staticmethod(bool)"
    )
    return folder


@pytest.mark.parametrize(
    ("version", "script", "warning"),
    [
        ("2.3.1+cpu", USES_THE_API, "PyTorch 2.3.1+cpu is older than 2.4"),
        ("9.0.0", "import torch; print('went on')", "Weir's hook failed"),
    ],
    ids=["too old", "unlike any"],
)
def test_a_pytorch_that_cannot_be_watched_fails_strict(tmp_path, version, script, warning):
    command = ["--strict", "--", sys.executable, "-c", script, tmp_path / "watched"]
    path = bare_torch(tmp_path, version)
    done = weir("run", "--out", tmp_path / "out", *command, exits=(1,), PYTHONPATH=path)

    assert done.stdout == "went on\n"
    [finding] = findings_of(tmp_path / "out")
    assert finding["message"].startswith(warning)
    assert all(warning in trace.read_text() for trace in tmp_path.glob("watched/*/*"))


def test_a_python_that_is_too_old_fails_strict(tmp_path):
    older = "sys.hexversion, sys.version = 0x030912F0, '3.9.18 (main)'"
    script = f"import sys; {older}; import sitecustomize, torch"
    command = ["--strict", "--", sys.executable, "-S", "-c", script]
    path = bare_torch(tmp_path, "2.8.0")
    weir("run", "--out", tmp_path / "out", *command, exits=(1,), PYTHONPATH=path)

    [finding] = findings_of(tmp_path / "out")
    assert finding["message"].startswith("Python 3.9.18 is older than 3.10")
