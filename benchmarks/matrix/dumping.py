"""Dumps the runs of each pair, all in this process."""

import gc
from dataclasses import dataclass, field, replace
from pathlib import Path

import weir_torch
from matrix import manifest
from matrix.pairs import Pair
from matrix.runs import Run
from matrix.training import STEPS


@dataclass
class Dumper:
    folder: Path
    statistics: bool = False
    operators: bool = False
    _dumped: set[str] = field(default_factory=set)
    _digests: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Each `watch` searches the live objects for models, and the libraries have a million.
        gc.freeze()

    def dump(self, pair: Pair) -> manifest.Entry:
        run = pair.actual
        folders = self._dump(pair.expected), self._dump(run)
        if run.fault is None:
            place = manifest.NOWHERE, manifest.NOWHERE
            return manifest.Entry(*folders, manifest.ROUND_OFF, *place, pair.label)
        if pair.swept:
            answer = manifest.SWEEP
        elif self._digest(run) == self._digest(replace(run, fault=None)):
            answer = manifest.NO_EFFECT
        else:
            answer = manifest.FAULT
        return manifest.Entry(*folders, answer, run.faulty_module, run.fault.phase, pair.label)

    def _dump(self, run: Run) -> str:
        out = self.folder.resolve() / run.name
        if run.name not in self._dumped:
            training = run.prepare()
            with weir_torch.watch(
                out,
                trace=False,
                dump=f"1-{STEPS}",
                statistics=self.statistics,
                operators=self.operators,
            ):
                training.run()
            self._dumped.add(run.name)
            self._digests[run.name] = training.digest()
        return str(out)

    def _digest(self, run: Run) -> bytes:
        if run.name not in self._digests:
            training = run.prepare()
            training.run()
            self._digests[run.name] = training.digest()
        return self._digests[run.name]
