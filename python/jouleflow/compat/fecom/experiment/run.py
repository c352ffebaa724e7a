"""Repeating an experiment."""

from jouleflow.compat.fecom.experiment.experiments import Experiment


def run_experiments(experiment: Experiment, count: int, start: int = 1) -> None:
    """Write `count` experiment files, numbered from `start`."""
    for offset in range(count):
        experiment.run(start + offset)
