"""Measures how well `weir diff` tells round-off from a fault, on pairs whose answers are known.

    python benchmarks/diff_matrix.py dump held-out /tmp/matrix
    python benchmarks/diff_matrix.py score /tmp/matrix

`dump` and `train` need a Python that has PyTorch and transformers. Everything runs on the CPU.
"""

import argparse
import fnmatch
import importlib
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matrix import manifest, scoring

if TYPE_CHECKING:
    from matrix.training import Architecture

HOOK = Path(__file__).resolve().parents[1] / "hooks/torch/src"
SETS = ("tuning", "held-out")


def selects(options: argparse.Namespace, label: str) -> bool:
    model, size, precision, _, changes = label.split("/")
    return (
        matches(options.model, model)
        and matches(options.size, size)
        and matches(options.type, precision)
        and matches(options.change, changes.split("+")[-1])
    )


def matches(patterns: Sequence[str] | None, name: str) -> bool:
    return not patterns or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def load_set(name: str) -> list["Architecture"]:
    """Imports PyTorch only now, since scoring does without it."""
    import torch

    torch.set_num_threads(1)
    return list(importlib.import_module(f"matrix.{name.replace('-', '_')}").ARCHITECTURES)


def dump(options: argparse.Namespace) -> None:
    if options.folder.exists() and any(options.folder.iterdir()):
        sys.exit(f"{options.folder} is not empty; remove it, or name another folder")
    sys.path.append(str(HOOK))
    from matrix.dumping import Dumper
    from matrix.pairs import matrix_pairs, sweep_pairs

    pairs = [
        pair
        for architecture in load_set(options.set)
        for pair in (
            sweep_pairs(architecture, options.seed)
            if options.sweep
            else matrix_pairs(architecture, options.seed, options.full)
        )
        if selects(options, pair.label)
    ]
    if not pairs:
        sys.exit("these options select no pair; with --full, each change has every type and size")
    options.folder.mkdir(parents=True, exist_ok=True)
    dumper = Dumper(options.folder, options.statistics, options.operators)
    manifest.write(options.folder, map(dumper.dump, pairs))
    print(f"{len(pairs)} pairs are listed in {options.folder / manifest.FILE_NAME}")


def train(options: argparse.Namespace) -> None:
    from matrix.runs import unchanged_run
    from matrix.training import PRECISIONS, SIZES

    architectures = [each for name in options.sets for each in load_set(name)]
    for architecture, size, precision in itertools.product(architectures, SIZES, PRECISIONS):
        if selects(options, f"{architecture.name}/{size.name}/{precision.name}//"):
            run = unchanged_run(architecture, size, precision, options.seed)
            run.prepare().run()
            print(f"trained {run.name}")


def score(options: argparse.Namespace) -> None:
    entries = [each for each in manifest.read(options.folder) if selects(options, each.label)]
    if not entries:
        sys.exit(f"these options select no pair of {options.folder / manifest.FILE_NAME}")
    print(*scoring.summary(scoring.assess_all(entries, options.jobs)), sep="\n")


def parser() -> argparse.ArgumentParser:
    selection = argparse.ArgumentParser(add_help=False)
    for name, example in (
        ("model", "llama"),
        ("size", "small"),
        ("type", "'bfloat16*'"),
        ("change", "sdpa"),
    ):
        selection.add_argument(
            f"--{name}", action="append", help=f"a pattern, such as {example}; may be repeated"
        )
    root = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = root.add_subparsers(required=True)

    def command(action: Callable[[argparse.Namespace], None], text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(action.__name__, parents=[selection], help=text)
        added.set_defaults(action=action)
        return added

    dumping = command(dump, "dump a set's pairs, and write their manifest")
    dumping.add_argument("set", choices=SETS)
    dumping.add_argument("folder", type=Path)
    dumping.add_argument("--seed", type=int, default=0)
    dumping.add_argument("--full", action="store_true", help="every change in every type and size")
    dumping.add_argument("--sweep", action="store_true", help="faults of rising magnitude instead")
    dumping.add_argument("--statistics", action="store_true", help="as --dump-statistics")
    dumping.add_argument("--operators", action="store_true", help="as --dump-operators")

    assessing = command(score, "compare a manifest's pairs, and print the figures")
    assessing.add_argument("folder", type=Path)
    assessing.add_argument("--jobs", type=int, default=os.cpu_count())

    training = command(train, "train the unchanged models, for the checks of `weir run`")
    training.add_argument("sets", nargs="+", choices=SETS)
    training.add_argument("--seed", type=int, default=0)
    return root


if __name__ == "__main__":
    arguments = parser().parse_args()
    arguments.action(arguments)
