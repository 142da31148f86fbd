"""A process has one rank, in Java, in its trace and in its dump."""

import json
import os
import subprocess
import sys

import pytest
import torch

import weir_torch
from commands import PROGRAMS, ROOT, findings_of, python, weir

TABLE = ROOT / "core/weir-base/src/test/resources/dev/weir/base/rank/ranks.txt"
ROWS = [line for line in TABLE.read_text("utf-8").splitlines() if line[:1].isdigit()]


@pytest.fixture(scope="module")
def tasks():
    """The table's words for processes, and their ids."""
    ends = os.openpty()
    inputs = {"ON_TERMINAL": ends[1], "ON_PIPE": subprocess.PIPE}
    made = {word: subprocess.Popen(["sleep", "600"], stdin=inputs[word]) for word in inputs}
    yield {word: str(task.pid) for word, task in made.items()}
    for task in made.values():
        task.kill()
        task.communicate()
    for end in ends:
        os.close(end)


def first_line(file):
    return json.loads(file.read_text().partition("\n")[0])


@pytest.mark.parametrize("row", ROWS)
def test_the_trace_and_the_dump_follow_javas_table(row, tasks, tmp_path, monkeypatch):
    expected, _, variables = row.partition("|")
    rank, count, _ = map(int, expected.split())
    for name, _, value in (each.partition("=") for each in variables.split()):
        monkeypatch.setenv(name, tasks.get(value, value))
    with weir_torch.watch(tmp_path, dump="1"):
        weir_torch.dump("x", torch.ones(1))

    assert first_line(tmp_path / f"rank{rank}/process-1.jsonl")["rank"] == rank
    assert (tmp_path / f"rank{rank}/dump/step1").is_dir()
    assert first_line(tmp_path / "dump_info.json")["ranks"] == count


def assert_each_process_is_under_its_rank(out):
    for rank in range(2):
        [dump] = out.glob(f"rank{rank}/dump*")
        steps = [(dump / f"step{step}/index.jsonl").read_text().splitlines() for step in (1, 2)]
        lines = [json.loads(line) for step in steps for line in step]
        files = {line["name"]: line["file"] for line in lines if "name" in line}
        headers = [first_line(trace) for trace in out.glob(f"rank{rank}/*.jsonl")]

        assert dump.name == "dump"
        assert list(files) == [f"early{rank}", f"open{rank}", f"late{rank}"]
        assert (dump / "step2" / files[f"late{rank}"]).is_file()
        assert (lines[0]["pid"], rank) in [(each["pid"], each["rank"]) for each in headers]
    assert first_line(out / "dump_info.json")["ranks"] == 2


@pytest.mark.parametrize("way", ["spawn", "plain"])
@pytest.mark.slow
def test_work_from_before_the_process_group_goes_under_the_groups_rank(tmp_path, way):
    out, command = tmp_path / "out", [PROGRAMS / "late_group.py", tmp_path / "rendezvous", way]
    weir("run", "--out", out, "--dump", "1,2", "--", sys.executable, *command, exits=(1,))

    assert_each_process_is_under_its_rank(out)
    assert {(each["kind"], each["rank"]) for each in findings_of(out)} == {("race", 1)}
    assert not list(out.glob("rank*/.*"))


@pytest.mark.slow
def test_spawned_ranks_can_each_watch_before_they_have_a_group(tmp_path):
    python(PROGRAMS / "late_group.py", tmp_path / "rendezvous", "spawn", tmp_path / "out")
    assert_each_process_is_under_its_rank(tmp_path / "out")
