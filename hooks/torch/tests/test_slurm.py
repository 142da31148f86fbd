"""Two-task jobs under a real Slurm, which these tests start for themselves."""

import shlex

import pytest

import private_slurm
from commands import run, wait_until, weir
from launched_jobs import (
    assert_shows_the_skipped_call,
    kinds_found,
    once,
    stored,
    wait_for_stalls,
    weir_run,
)

pytestmark = [pytest.mark.slow, once]


@pytest.fixture(scope="module")
def slurm():
    """Runs a command where Slurm's commands reach the private cluster."""
    try:
        with private_slurm.running() as variables:
            variables["WEIR_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1"
            yield lambda *command, **options: run(*command, **options, **variables)
    except private_slurm.UnavailableError as reason:
        pytest.skip(str(reason))


def batch_job(folder, *command):
    """The arguments with which sbatch runs a script of one command."""
    script = folder / "job.sh"
    script.write_text(f"#!/bin/sh\n{shlex.join(map(str, command))}\n")
    return "--parsable", "--ntasks=2", f"--output={folder / 'job.log'}", script


def test_a_correct_job_under_srun_is_clean(slurm, tmp_path):
    summary = slurm("srun", "-n", "2", *weir_run(tmp_path, "none", "--strict")).stderr

    assert "no findings" in summary
    assert [each["rank"] for each in stored(tmp_path, "findings.json")["traces"]] == [0, 1]
    assert stored(tmp_path, "run.json")["status"] == "exited"


def test_srun_in_a_batch_script_reports_a_mismatch_that_the_backend_lets_pass(slurm, tmp_path):
    slurm("sbatch", "--wait", *batch_job(tmp_path, "srun", *weir_run(tmp_path, "op")), exits=(1,))

    assert (tmp_path / "job.log").read_text().count("error[collective-mismatch]") == 1
    assert kinds_found(tmp_path) == ["collective-mismatch"]


def test_weirs_own_ranks_in_a_batch_script_are_stopped_when_they_hang(slurm, tmp_path):
    slurm(
        "sbatch", "--wait", *batch_job(tmp_path, *weir_run(tmp_path, "skip", "-n", 2)), exits=(1,)
    )

    assert_shows_the_skipped_call((tmp_path / "job.log").read_text())
    assert stored(tmp_path, "run.json")["status"] == "deadlocked"


def test_a_hung_job_is_explained_before_and_after_scancel(slurm, tmp_path):
    out = tmp_path / "out"
    job = slurm("sbatch", *batch_job(tmp_path, "srun", *weir_run(tmp_path, "skip"))).stdout.strip()
    wait_for_stalls(tmp_path, [0, 1])
    assert_shows_the_skipped_call(weir("check", out, exits=(1,)).stdout)

    slurm("scancel", job)
    wait_until(lambda: not slurm("squeue", "--noheader").stdout, "the job to end")
    assert_shows_the_skipped_call(weir("check", out, exits=(1,)).stdout)
