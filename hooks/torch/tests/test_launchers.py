"""A fault in the collectives is reported whoever starts the ranks, and however the job ends."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from commands import run, started, weir
from launched_jobs import (
    SITES,
    assert_shows_the_skipped_call,
    kinds_found,
    once,
    stored,
    wait_for_stalls,
    weir_run,
)

pytestmark = [pytest.mark.slow, once]

MPIRUN = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2")
needs_mpirun = pytest.mark.skipif(not shutil.which(MPIRUN[0]), reason="install openmpi-bin")


def pids_of(folder):
    return [trace["pid"] for trace in stored(folder, "findings.json")["traces"]]


def is_running(pid):
    """A zombie has no command line."""
    file = Path(f"/proc/{pid}/cmdline")
    return file.exists() and bool(file.read_bytes())


def test_a_hang_under_torchrun_stops_the_whole_job_with_no_timeout(tmp_path):
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"
    loopback = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    summary = run(*weir_run(tmp_path, "skip", python=torchrun + loopback), exits=(1,)).stderr

    assert_shows_the_skipped_call(summary)
    assert "1 error, 0 warnings" in summary
    assert stored(tmp_path, "run.json")["status"] == "deadlocked"
    assert not any(map(is_running, pids_of(tmp_path)))
    assert_shows_the_skipped_call(weir("check", tmp_path / "out", exits=(1,)).stdout)


def test_a_deadlocked_job_can_be_kept_for_a_debugger(tmp_path):
    with started(*weir_run(tmp_path, "skip", "-n", "2", "--keep-deadlocked")) as job:
        notice = next(line for line in job.stderr if "Ctrl-C stops the job" in line)
        os.killpg(job.pid, signal.SIGINT)
        summary = job.stderr.read()

    assert_shows_the_skipped_call(summary)
    assert all(f"is process {pid}" in notice for pid in pids_of(tmp_path))
    assert (job.returncode, stored(tmp_path, "run.json")["status"]) == (1, "interrupted")


@needs_mpirun
def test_under_mpirun_a_mismatch_that_aborts_a_rank_is_reported_once(tmp_path):
    summary = run(*MPIRUN, *weir_run(tmp_path, "shape"), exits=(1,)).stderr

    assert summary.count("error[collective-mismatch]") == 1
    assert kinds_found(tmp_path) == ["collective-mismatch"]


@needs_mpirun
def test_under_mpirun_a_slow_rank_is_shown_and_never_accused(tmp_path):
    with started(*MPIRUN, *weir_run(tmp_path, "slow")) as job:
        wait_for_stalls(tmp_path, [0])
        hanging = weir("check", tmp_path / "out", exits=(3,)).stdout
        job.terminate()
        job.communicate()
    stopped = weir("check", tmp_path / "out", exits=(3,)).stdout

    for summary in (hanging, stopped):
        assert SITES["reduce"] in summary
        assert "waiting for rank 1" in summary
