"""Writes the data on which `weir diff` is measured, and holds its two numpy peers.

diff_peer.py make FOLDER
diff_peer.py plain|tuned EXPECTED ACTUAL
"""

import sys
from pathlib import Path

import numpy as np

FILES = 64
ELEMENTS = 1 << 22
BLOCK = 1 << 16
RTOL = 1.3e-6
ATOL = 1e-5

# Whether they are close, the largest error, the dot product, and both squared norms.
Figures = tuple[bool, float, float, float, float]


def make(folder: Path) -> None:
    """Writes 1 GiB each of expected values, of the same with round-off, and of wrong ones."""
    random = np.random.default_rng(1)
    for number in range(FILES):
        expected = random.standard_normal(ELEMENTS, dtype=np.float32)
        noise = random.standard_normal(ELEMENTS, dtype=np.float32)
        for side, size in [("expected", 0), ("close", 2e-7), ("wrong", 1e-2)]:
            (folder / side).mkdir(parents=True, exist_ok=True)
            np.save(folder / side / f"{number}.npy", expected + np.float32(size) * noise)


def make_one(folder: Path) -> None:
    """Writes the same expected and close values as one tensor each."""
    for side in ["expected", "close"]:
        parts = [np.load(folder / side / f"{number}.npy") for number in range(FILES)]
        np.save(folder / f"{side}.npy", np.concatenate(parts))


def plain(expected: Path, actual: Path) -> Figures:
    e, a = np.load(expected), np.load(actual)
    close = bool(np.isclose(a, e, rtol=RTOL, atol=ATOL).all())
    return close, float(np.abs(a - e).max()), float(e @ a), float(e @ e), float(a @ a)


def tuned(expected: Path, actual: Path) -> Figures:
    one = np.asarray(np.load(expected, mmap_mode="r"))
    other = np.asarray(np.load(actual, mmap_mode="r"))
    return compare_in_blocks(one, other)


def compare_in_blocks(one: np.ndarray, other: np.ndarray) -> Figures:
    """Compares two float32 vectors, with no temporaries, float32 sums and no NaN handling."""
    error, bound = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    beyond = np.empty(BLOCK, np.bool_)
    close, largest, ea, ee, aa = True, 0.0, 0.0, 0.0, 0.0
    for start in range(0, len(one), BLOCK):
        e, a = one[start : start + BLOCK], other[start : start + BLOCK]
        if len(e) < BLOCK:
            error, bound, beyond = error[: len(e)], bound[: len(e)], beyond[: len(e)]
        np.abs(np.subtract(a, e, out=error), out=error)
        np.add(np.multiply(np.abs(e, out=bound), RTOL, out=bound), ATOL, out=bound)
        close &= not np.greater(error, bound, out=beyond).any()
        largest = max(largest, float(error.max()))
        ea, ee, aa = ea + float(e @ a), ee + float(e @ e), aa + float(a @ a)
    return close, largest, ea, ee, aa


def main() -> None:
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]))
        make_one(Path(sys.argv[2]))
        return
    compare = {"plain": plain, "tuned": tuned}[sys.argv[1]]
    expected, actual = Path(sys.argv[2]), Path(sys.argv[3])
    figures = [compare(file, actual / file.name) for file in sorted(expected.iterdir())]
    print("close" if all(each[0] for each in figures) else "different")


if __name__ == "__main__":
    main()
