"""Checks the scenarios' verdicts on this machine's GPUs: check_scenarios.py FOLDER [NAME...]

It skips those that need more GPUs or libraries than there are. A real GPU cannot be shaken, and a
race may change its results, so only the correct scenarios' results are compared.
"""

import importlib.util
import sys
from pathlib import Path

from commands import findings_of, run, weir
from scenario_table import CORRECT, RACY, RUNNER, Racy
from scenario_verdicts import false_alarms, misreported_race, wrong_results


def shortage(scenario, gpus):
    if scenario.gpus_needed > gpus:
        return f"{scenario.gpus_needed} GPUs"
    return next((each for each in scenario.libraries if not importlib.util.find_spec(each)), None)


def differences(scenario, directory, options):
    if scenario.ranks:
        options = [*options, "-n", scenario.ranks, "--no-slice"]
    command = ["--out", directory, "--timeout", 240, *options]
    done = weir("run", *command, "--", sys.executable, RUNNER, scenario.name, exits=range(4))
    if done.returncode > 1:
        return [f"exit {done.returncode}\n{done.stderr}"]
    findings = findings_of(directory)
    if isinstance(scenario, Racy):
        return list(misreported_race(scenario, findings))
    outputs = [log.read_text() for log in directory.glob("rank*/stdout.log")] or [done.stdout]
    results = (wrong for output in outputs for wrong in wrong_results([scenario], output))
    return [*false_alarms(findings), *results]


def check(scenarios, folder, gpus, options=()):
    """Prints what was skipped and what differs, and returns whether nothing differs."""
    passed = failed = 0
    for scenario in scenarios:
        if lacking := shortage(scenario, gpus):
            print(f"skipped {scenario.name}, which needs {lacking}")
        elif found := differences(scenario, folder / scenario.name, options):
            print(f"FAILED {scenario.name}", *found, sep="\n  ", flush=True)
            failed += 1
        else:
            passed += 1
    print(f"{passed} scenarios passed, {failed} failed, {len(scenarios) - passed - failed} skipped")
    return passed > 0 and failed == 0


def main(folder, *names):
    table = [*(scenario for group in CORRECT.values() for scenario in group), *RACY]
    scenarios = [scenario for scenario in table if scenario.name in names or not names]
    gpus = int(run(sys.executable, "-c", "import torch; print(torch.cuda.device_count())").stdout)
    return 0 if check(scenarios, Path(folder), gpus) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
