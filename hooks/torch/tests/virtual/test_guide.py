"""The README and the guide show what their commands print."""

import re
import sys

import pytest

from commands import ROOT, weir


def transcripts(page):
    """Each `$ ./weir` command of a page, with the lines that are shown under it."""
    return re.findall(r"(?ms)^\$ \./weir (.*?)\n(.*?)^```$", (ROOT / page).read_text())


GUIDE = transcripts("docs/guides/virtual-gpus.md")


@pytest.mark.parametrize("step, exit_code", [(0, 1), (1, 1), (2, 0)])
def test_a_step_of_the_guide_prints_what_is_shown(step, exit_code, tmp_path):
    command, shown = GUIDE[step]
    verb, *rest = [sys.executable if word == "python" else word for word in command.split()]
    quicker = ["--confirm", 0] if verb == "shake" else []

    done = weir(verb, "--out", tmp_path / "out", *quicker, *rest, exits=(exit_code,), cwd=ROOT)

    for line in shown.splitlines():
        assert line in done.stdout + done.stderr
    assert "Warning" not in done.stderr


def test_the_readme_shows_the_first_step_of_the_guide():
    [(command, shown)] = transcripts("README.md")

    assert command == GUIDE[0][0]
    assert shown.startswith("error[race]") and shown in GUIDE[0][1]
