"""Runs a Python program under Weir with virtual GPUs, as a user would."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from commands import findings_of, weir

PROGRAMS = Path(__file__).resolve().parent / "programs"


@dataclass(frozen=True)
class Run:
    directory: Path
    exit_code: int
    stdout: str
    stderr: str

    @property
    def findings(self):
        return findings_of(self.directory)

    @property
    def report(self):
        """The JSON report of a shake."""
        return json.loads(self.stdout)

    def output_of(self, rank):
        """What one rank printed, in a run with `ranks`, or in a shake's run in program order."""
        program_order = self.directory / "program-order"
        directory = program_order if program_order.exists() else self.directory
        return (directory / f"rank{rank}/stdout.log").read_text()


class VirtualGpus:
    """Each method takes Python's arguments, and then:

    gpus      how many virtual GPUs there are
    ranks     how many ranks to start; each sees every GPU
    options   more options for Weir
    exits     the exit codes that Weir may have

    Any other keyword sets an environment variable.
    """

    def __init__(self, new_directory):
        self._new_directory = new_directory

    def run(self, *arguments, exits=(0,), **settings):
        return self._weir(["run"], arguments, exits=exits, **settings)

    def shake_run(self, *arguments, exits=(0, 1), **settings):
        return self._weir(["shake", "--format", "json"], arguments, exits=exits, **settings)

    def shake(self, *arguments, **settings):
        """Returns the JSON report."""
        return self.shake_run(*arguments, **settings).report

    def _weir(self, command, arguments, *, exits, gpus=2, ranks=None, options=(), **variables):
        directory = self._new_directory()
        command = [*command, "--virtual-gpus", gpus, "--out", directory, *options]
        if ranks:
            command += ["-n", ranks, "--no-slice"]
        done = weir(*command, "--", sys.executable, *arguments, exits=exits, **variables)
        return Run(directory, done.returncode, done.stdout, done.stderr)
