"""Prints the table of docs/reference/performance.md for what --dump-operators costs.

It gives the time of a training step beside that of an unwatched one, and the growth of memory.
"""

from torch_hook import in_turn

ROUNDS = 2
EVERY_STEP = ["--dump", "1-100000", "--dump-statistics"]


def main() -> None:
    setups = {
        "Unwatched": None,
        "Before the first dumped step, with `--no-torch-trace`": [
            *("--dump", "100000", "--dump-operators", "--no-torch-trace")
        ],
        "`--dump-statistics`": EVERY_STEP,
        "`--dump-statistics --dump-operators`": [*EVERY_STEP, "--dump-operators"],
    }
    steps = in_turn(*((options, ["transformer"]) for options in setups.values()), rounds=ROUNDS)
    print("| | A step | Relative |\n|---|--:|--:|")
    for label, each in zip(setups, steps, strict=True):
        print(f"| {label} | {each['step']:.1f} ms | {each['step'] / steps[0]['step']:.2f}x |")
    operators = setups["`--dump-statistics --dump-operators`"]
    plain, dumped = in_turn((None, ["growth"]), (operators, ["growth"]), rounds=1)
    print(
        f"\nGrowth over {plain['steps']:.0f} steps: {plain['growth']:.1f} MiB unwatched, "
        f"and {dumped['growth']:.1f} MiB with operator statistics.\n"
    )


if __name__ == "__main__":
    main()
