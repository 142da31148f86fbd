"""Prints the table on checkpoints and models of docs/reference/performance.md.

Each format has a script on its own Python library, which writes the data and is the peer:

    SCRIPT make FOLDER MIB          writes FOLDER/expected and FOLDER/actual, of MIB each
    SCRIPT compare EXPECTED ACTUAL  prints the verdict
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WEIR = str(HERE.parent / "weir")


@dataclass(frozen=True)
class Case:
    """A format. Both Weir and the peer must print a line that starts with the verdict."""

    label: str
    script: str
    verdict: str
    suffix: str = ""


CASES = {
    "distcp": Case("Distributed checkpoints, 4 ranks and 2", "distcp_peer.py", "close"),
    "gguf": Case("GGUF, float16 and its Q4_K_M", "gguf_peer.py", "close", ".gguf"),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def run(command: list[str], verdict: str) -> Cost:
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-o", usage.name, "-f", "%M", *command],
            capture_output=True,
            text=True,
        )
        cost = Cost(time.perf_counter() - start, int(usage.read()) / 1024)
    if not any(line.strip().startswith(verdict) for line in done.stdout.splitlines()):
        sys.exit(f"{command} did not print `{verdict}`: {done.stdout[:2000]}{done.stderr[-2000:]}")
    return cost


def measure(case: Case, mib: int, rounds: int, with_peer: bool) -> list[Cost]:
    """Weir's median time and largest memory, and then the peer's. They take turns."""
    script = [sys.executable, str(HERE / case.script)]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*script, "make", folder, str(mib)], check=True)
        subprocess.run(["sync"], check=True)
        sides = [str(Path(folder, side + case.suffix)) for side in ("expected", "actual")]
        commands = [[WEIR, "diff", *sides]] + [[*script, "compare", *sides]] * with_peer
        costs = [[run(command, case.verdict) for command in commands] for _ in range(rounds)]
    return [
        Cost(statistics.median(each.seconds for each in runs), max(each.peak_mib for each in runs))
        for runs in zip(*costs, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times `weir diff` beside each format's library.")
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--mib", type=int, default=1024, help="the size of each side")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        f"\n| Two of {options.mib:,} MiB | Script, seconds | Weir, seconds | Of the script's "
        "| Script, peak resident | Weir, peak resident | Weir, at a quarter of the size |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in [CASES[options.only]] if options.only else CASES.values():
        weir, peer = measure(case, options.mib, options.rounds, with_peer=True)
        (quarter,) = measure(case, options.mib // 4, options.rounds, with_peer=False)
        print(
            f"| {case.label} | {peer.seconds:.2f} | {weir.seconds:.2f} "
            f"| {weir.seconds / peer.seconds:.2f} | {peer.peak_mib:,.0f} MiB "
            f"| {weir.peak_mib:,.0f} MiB | {quarter.peak_mib:,.0f} MiB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
