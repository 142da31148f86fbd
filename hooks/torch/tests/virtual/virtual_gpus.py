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

    def output_of(self, rank):
        """What one rank printed, in a run with `ranks`."""
        return (self.directory / f"rank{rank}/stdout.log").read_text()


class VirtualGpus:
    """Both methods take Python's arguments, and then:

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

    def shake(self, *arguments, exits=(0, 1), **settings):
        """Returns the JSON report."""
        run = self._weir(["shake", "--format", "json"], arguments, exits=exits, **settings)
        return json.loads(run.stdout)

    def _weir(self, command, arguments, *, exits, gpus=2, ranks=None, options=(), **variables):
        directory = self._new_directory()
        command = [*command, "--virtual-gpus", gpus, "--out", directory, *options]
        if ranks:
            command += ["-n", ranks, "--no-slice"]
        done = weir(*command, "--", sys.executable, *arguments, exits=exits, **variables)
        return Run(directory, done.returncode, done.stdout, done.stderr)
