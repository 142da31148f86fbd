"""Runs `weir diff` on each pair of a manifest, and holds its assessment to the right answer.

A fault is *in the right module* only if the assessment is `fault`, and the suspect's module is
exactly the one whose own code, attribute or parameter was changed. Its parent, its child, the next
module and its parameters' update are all wrong. A fault of the loss must be put outside any module,
and a fault of the update must be put in the update, of any parameter.

Round-off can hide a fault's output, so that it first shows in the same module's gradient. Such a
pair is right, and the report counts those apart.
"""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from matrix import manifest
from matrix.manifest import Entry

_WEIR = Path(__file__).resolve().parents[2] / "weir"
_TYPES = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    assessment: str
    module: str
    phase: str

    @property
    def type_name(self) -> str:
        return self.entry.label.split("/")[2].removesuffix("-autocast")

    @property
    def is_located(self) -> bool:
        place = manifest.UPDATE if self.phase == "update" else self.module
        return self.assessment == "fault" and place == self.entry.module

    @property
    def has_right_phase(self) -> bool:
        return self.entry.phase == ("forward" if self.phase == "parameters" else self.phase)

    @property
    def is_right(self) -> bool:
        if self.entry.answer == manifest.ROUND_OFF:
            return self.assessment in ("identical", "round-off")
        return self.is_located

    def __str__(self) -> str:
        entry = self.entry
        right = _describe(entry.answer, entry.module, entry.phase)
        return f"{entry.label}: {_describe(self.assessment, self.module, self.phase)}, not {right}"


def assess(entry: Entry) -> Outcome:
    # The optimizing compiler does not pay off in so short a run.
    environment = {"WEIR_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"} | dict(os.environ)
    command = [str(_WEIR), "diff", "--format", "json", entry.expected, entry.actual]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"`{' '.join(command)}` exited with {done.returncode}:\n{done.stderr}")
    report = json.loads(done.stdout)
    suspect = report["suspect"]
    if suspect is None:
        return Outcome(entry, report["assessment"], manifest.NOWHERE, manifest.NOWHERE)
    module = suspect.get("module")
    place = manifest.LOSS if module is None else module or manifest.MODEL
    return Outcome(entry, report["assessment"], place, suspect.get("phase") or manifest.NOWHERE)


def assess_all(entries: Sequence[Entry], jobs: int) -> list[Outcome]:
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(assess, entries))


def summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """The lines of the report: each wrong or unsure pair, and then the tables."""
    scored = [
        each for each in outcomes if each.entry.answer in (manifest.ROUND_OFF, manifest.FAULT)
    ]
    yield from (str(each) for each in scored if not each.is_right)
    if scored:
        yield from _figures(scored)
    no_effect = sum(each.entry.answer == manifest.NO_EFFECT for each in outcomes)
    if no_effect:
        yield f"Not counted: {no_effect} planted changes that altered no result."
    swept = [each for each in outcomes if each.entry.answer == manifest.SWEEP]
    if swept:
        yield from _smallest_faults(swept)


def _figures(scored: Sequence[Outcome]) -> Iterator[str]:
    """Harmless changes that altered no bit are left out, since they would flatter the figures."""
    counted = [each for each in scored if not (each.is_right and each.assessment == "identical")]
    yield ""
    yield "| Type | Harmless changes called a fault | Faults in the right module | Unsure |"
    yield "|---|--:|--:|--:|"
    for name in (*_TYPES, "All"):
        rows = [each for each in counted if name in (each.type_name, "All")]
        harmless = [each for each in rows if each.entry.answer == manifest.ROUND_OFF]
        planted = [each for each in rows if each.entry.answer == manifest.FAULT]
        cells = (
            _share([each.assessment == "fault" for each in harmless]),
            _share([each.is_located for each in planted]),
            _share([each.assessment == "unsure" for each in rows]),
        )
        yield f"| {name} | {' | '.join(cells)} |"
    yield ""
    other_phase = sum(each.is_located and not each.has_right_phase for each in counted)
    yield f"Of the faults in the right module, {other_phase} were put in another phase."
    yield f"Not counted: {len(scored) - len(counted)} harmless changes that altered no result."


def _smallest_faults(swept: Sequence[Outcome]) -> Iterator[str]:
    """For each model, the smallest error that is located along with all the larger ones."""
    located: dict[tuple[str, str], dict[str, dict[float, bool]]] = defaultdict(dict)
    for outcome in swept:
        model, *_, changes = outcome.entry.label.split("/")
        kind, error = changes.split("+")[-1].split("=")
        located[outcome.type_name, kind].setdefault(model, {})[float(error)] = outcome.is_located
    yield ""
    yield "| Type | Fault | Smallest relative error that is located |"
    yield "|---|---|---|"
    for (type_name, kind), models in located.items():
        cells = (f"{model} {_threshold(by_error)}" for model, by_error in models.items())
        yield f"| {type_name} | {kind} | {', '.join(cells)} |"


def _threshold(located: dict[float, bool]) -> str:
    largest_missed = max((error for error in located if not located[error]), default=0)
    seen = [error for error in located if error > largest_missed]
    return f"{min(seen):g}" if seen else f"over {largest_missed:g}"


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.1%})" if flags else ""


def _describe(answer: str, module: str, phase: str) -> str:
    return answer if module == manifest.NOWHERE else f"{answer} in {module} ({phase})"
