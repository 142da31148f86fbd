"""Prints the table of docs/reference/performance.md for what --check-numerics costs.

It gives the time of a training step beside that of an unwatched one, and the growth of memory.
"""

from torch_hook import in_turn

ROUNDS = 2
CHECKED = ["--check-numerics"]


def main() -> None:
    print("| Model | A step | With `--check-numerics` |\n|---|--:|--:|")
    for model in ("transformer", "tiny"):
        plain, checked = in_turn((None, [model]), (CHECKED, [model]), rounds=ROUNDS)
        print(f"| {model} | {plain['step']:.1f} ms | {checked['step'] / plain['step']:.2f}x |")
    plain, checked = in_turn((None, ["growth"]), (CHECKED, ["growth"]), rounds=1)
    print(
        f"\nGrowth over {plain['steps']:.0f} steps: {plain['growth']:.1f} MiB unwatched, "
        f"and {checked['growth']:.1f} MiB checked.\n"
    )


if __name__ == "__main__":
    main()
