"""A shake starts with a run in program order, so it gives the findings and the results too."""

from scenario_table import RUNNER
from scenario_verdicts import wrong_results


def shake(virtual_gpus, scenarios, *options):
    """Checks the results in program order, and returns the report."""
    ranks = scenarios[0].ranks
    names = [scenario.name for scenario in scenarios]
    # No scenario varies by itself, so the first change needs no confirming runs.
    options = "--confirm", 0, *options
    run = virtual_gpus.shake_run(RUNNER, *names, ranks=ranks, options=options)
    for rank in range(ranks or 1):
        wrong = list(wrong_results(scenarios, run.output_of(rank)))
        assert not wrong, wrong
    return run.report
