"""Chooses the pairs of runs to compare.

Each choice has a generator of its own, seeded by what it is for. So selecting part of the matrix,
or adding a change, alters no other pair.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from matrix import faults
from matrix.harmless import NO_CHANGE
from matrix.runs import Run, unchanged_run
from matrix.training import FLOAT32, PRECISIONS, SIZES, Architecture, Precision, Size

_SWEPT_ERRORS = {
    "float32": (1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 1e-3),
    "bfloat16": (1e-3, 3e-3, 1e-2, 2e-2, 3e-2, 5e-2, 1e-1, 3e-1),
    "float16": (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1),
}
_SHARE_ON_TOP_OF_HARMLESS = 1 / 3


@dataclass(frozen=True)
class Pair:
    actual: Run
    reference_precision: Precision
    swept: bool = False

    @property
    def expected(self) -> Run:
        precision = self.reference_precision
        return replace(self.actual, precision=precision, harmless_change=NO_CHANGE, fault=None)

    @property
    def label(self) -> str:
        run = self.actual
        precisions = f"{run.precision.name}/vs-{self.reference_precision.name}"
        return f"{run.architecture.name}/{run.size.name}/{precisions}/{run.changes}"


def matrix_pairs(architecture: Architecture, seed: int, full: bool) -> Iterator[Pair]:
    """With `full`, every change is made in every precision and size.

    Otherwise a harmless change is made once in each precision, and a fault once in each type.
    """
    everywhere = list(itertools.product(SIZES, PRECISIONS))
    for size, precision in everywhere:
        if precision != FLOAT32:
            yield Pair(unchanged_run(architecture, size, precision, seed), FLOAT32)
    for change in architecture.harmless_changes:
        random = _generator(seed, architecture.name, change.name)
        sample = [(random.choice(SIZES), precision) for precision in PRECISIONS]
        for size, precision in everywhere if full else sample:
            run = replace(
                unchanged_run(architecture, size, precision, seed), harmless_change=change
            )
            yield Pair(run, _generator(seed, run.name).choice([FLOAT32, precision]))
    for fault in architecture.faults:
        sample = _one_of_each_type(_generator(seed, architecture.name, fault.name))
        for size, precision in everywhere if full else sample:
            if precision == FLOAT32 or not fault.float32_only:
                run = replace(unchanged_run(architecture, size, precision, seed), fault=fault)
                yield _place_fault(run)


def sweep_pairs(architecture: Architecture, seed: int) -> Iterator[Pair]:
    """Faults of rising magnitude. Each is compared with float32, so round-off surrounds it."""
    random = _generator(seed, architecture.name, "sweep")
    for size, precision in _one_of_each_type(random):
        run = unchanged_run(architecture, size, precision, seed)
        run = replace(run, layer_choice=random.randrange(size.depth))
        if precision == FLOAT32:
            run = replace(run, harmless_change=architecture.harmless_changes[0])
        for plant in (faults.scale, faults.noise):
            for error in _SWEPT_ERRORS[precision.type_name]:
                fault = plant(architecture.swept_module, error)
                yield Pair(replace(run, fault=fault), FLOAT32, swept=True)


def _place_fault(run: Run) -> Pair:
    random = _generator(run.seed, run.name)
    run = replace(run, layer_choice=random.randrange(run.size.depth))
    if random.random() < _SHARE_ON_TOP_OF_HARMLESS:
        # A port's own optimizer would not take the options of a change to PyTorch's.
        bases = [each for each in run.architecture.harmless_changes if "optimizer" not in each.name]
        run = replace(run, harmless_change=random.choice(bases))
    return Pair(run, random.choice([FLOAT32, run.precision]))


def _one_of_each_type(random: Random) -> list[tuple[Size, Precision]]:
    by_type = itertools.groupby(PRECISIONS, lambda precision: precision.type_name)
    return [(random.choice(SIZES), random.choice(list(group))) for _, group in by_type]


def _generator(seed: int, *purpose: str) -> Random:
    return Random("/".join((str(seed), *purpose)))
