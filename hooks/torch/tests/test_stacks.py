"""A job that fails or is stopped says where each of its ranks was."""

import json
import os
import re
import signal
import sys

import pytest

from commands import PROGRAMS, ROOT, started, wait_until, weir

pytestmark = pytest.mark.slow

PROGRAM = PROGRAMS / "stuck_ranks.py"
SITES = {
    found[1]: f"stuck_ranks.py:{number}"
    for number, line in enumerate(PROGRAM.read_text().splitlines(), 1)
    if (found := re.search(r"# stuck: (\w+)", line))
}


def arguments(folder, mode):
    (folder / "ready").mkdir()
    return "run", "--out", folder / "out", "--", sys.executable, PROGRAM, folder / "ready", mode


def wait_for_ranks(folder, count):
    wait_until(lambda: len(list((folder / "ready").iterdir())) == count, "the ranks")


def assert_names_each_ranks_line(summary):
    assert f"ranks 0, 2 were running sleep_in_python at {SITES['sleep_in_python']}" in summary
    assert f"rank 1 was running hold_the_gil at {SITES['hold_the_gil']}" in summary
    assert re.search(rf"rank 3 was in \w+ at {SITES['join_a_thread']}", summary)
    assert f"another thread was running sleep_in_python at {SITES['sleep_in_python']}" in summary
    assert re.search(rf"rank 4 was in \w+ at {SITES['wait_for_a_batch']}", summary)


def test_ctrl_c_at_a_terminal_shows_where_the_ranks_were_before_it_reached_them(tmp_path):
    with started(ROOT / "weir", *arguments(tmp_path, "hang"), cwd=PROGRAMS) as job:
        wait_for_ranks(tmp_path, 5)
        os.killpg(job.pid, signal.SIGINT)
        summary = job.communicate()[1]

    assert job.returncode == 3
    assert_names_each_ranks_line(summary)
    assert_names_each_ranks_line(weir("check", tmp_path / "out", exits=(3,)).stdout)
    stacks = json.loads((tmp_path / "out/findings.json").read_text())["stacks"]
    assert [each["rank"] for each in stacks] == [0, 1, 2, 3, 4]


def test_ranks_that_their_own_launcher_ends_have_stacks(tmp_path):
    done = weir(*arguments(tmp_path, "fail"), cwd=PROGRAMS, exits=(3,))

    assert_names_each_ranks_line(done.stderr)
    assert f"rank 5 was running run at {SITES['run']}" in done.stderr


def test_a_program_that_handles_every_signal_gets_none_but_the_one_that_stops_it(tmp_path):
    with started(ROOT / "weir", *arguments(tmp_path, "handlers"), cwd=PROGRAMS) as job:
        wait_for_ranks(tmp_path, 1)
        job.terminate()
        output = job.communicate()[0]

    assert output == f"got {signal.SIGTERM}\n"
