"""Runs a script that FECoM has patched: change `fecom` to `jouleflow.compat.fecom` in its imports.

docs/moving.md lists what differs.
"""

from jouleflow.compat.fecom._recorder import flush
from jouleflow.compat.fecom.experiment.experiment_kinds import ExperimentKinds
from jouleflow.compat.fecom.experiment.experiments import (
    DataSizeExperiment,
    Experiment,
    PatchedExperiment,
)
from jouleflow.compat.fecom.experiment.run import run_experiments
from jouleflow.compat.fecom.measurement.execution import after_execution, before_execution
from jouleflow.compat.fecom.patching.patching_config import CODE_DIR, EXPERIMENT_DIR, PROJECT_PATH

__all__ = [
    "CODE_DIR",
    "EXPERIMENT_DIR",
    "PROJECT_PATH",
    "DataSizeExperiment",
    "Experiment",
    "ExperimentKinds",
    "PatchedExperiment",
    "after_execution",
    "before_execution",
    "flush",
    "run_experiments",
]
