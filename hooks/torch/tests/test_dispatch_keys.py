"""An operator whose kernel calls other operators behaves the same with and without the mode."""

from commands import PROGRAMS, python


def test_what_a_kernel_calls_keeps_conjugation_autocast_versions_and_tracing(tmp_path):
    lines = python(PROGRAMS / "inner_operators.py", tmp_path / "out").stdout.splitlines()
    plain, watched = lines[: len(lines) // 2], lines[len(lines) // 2 :]

    assert watched == plain
    assert {"traced True", "autocast torch.bfloat16", "version 1", "view True"} <= set(plain)
