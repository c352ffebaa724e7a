"""The experiments that FECoM's driver scripts build, with the same parameters."""

import abc
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jouleflow.compat.fecom._recorder import flush
from jouleflow.compat.fecom.experiment.experiment_kinds import ExperimentKinds
from jouleflow.compat.fecom.measurement.execution import after_execution, before_execution

__all__ = ["DataSizeExperiment", "Experiment", "ExperimentKinds", "PatchedExperiment"]

_Path = str | os.PathLike[str]


class Experiment(abc.ABC):
    def __init__(self, experiment_kind: ExperimentKinds, project: str, output_dir: _Path) -> None:
        self.experiment_kind, self.project = experiment_kind, project
        self.number: int | None = None
        self._folder = Path(output_dir, experiment_kind.value, project)

    @property
    def output_file(self) -> Path:
        if self.number is None:
            raise ValueError("an experiment has a file only once it runs")
        return self._folder / f"experiment-{self.number}.json"

    @abc.abstractmethod
    def run(self, exp_number: int) -> None:
        """Set `number`, and make that repetition."""


class PatchedExperiment(Experiment):
    """Runs the patched script CODE_DIR/PROJECT_KIND.py, which chooses its own experiment file."""

    def __init__(
        self, experiment_kind: ExperimentKinds, project: str, experiment_dir: _Path, code_dir: _Path
    ) -> None:
        super().__init__(experiment_kind, project, experiment_dir)
        self._script = Path(code_dir, f"{project}_{experiment_kind.value}.py")

    def run(self, exp_number: int) -> None:
        self.number = exp_number
        subprocess.run([sys.executable, self._script, str(exp_number), self.project], check=False)


class DataSizeExperiment(Experiment):
    """Measures one expression on growing fractions of its data.

    `prepare_experiment(fraction)` gives the values of `args`, `kwargs` and `obj` in the expression
    `function_to_run`, and `imports` is code that it needs.
    """

    def __init__(
        self,
        project: str,
        experiment_dir: _Path,
        n_runs: int,
        prepare_experiment: Callable[[float], tuple[Any, Any, Any]],
        function_to_run: str,
        function_signature: str,
        imports: str | None = None,
        start_at: int = 1,
    ) -> None:
        if not 1 <= start_at <= n_runs:
            raise ValueError(f"start_at is {start_at}, and must be from 1 to n_runs, {n_runs}")
        super().__init__(ExperimentKinds.DATA_SIZE, project, experiment_dir)
        self.n_runs, self.start_at, self.imports = n_runs, start_at, imports
        self.function_to_run, self.function_signature = function_to_run, function_signature
        self.prepare_experiment = prepare_experiment

    def run(self, exp_number: int) -> None:
        self.number = exp_number
        for size in range(self.start_at, self.n_runs + 1):
            self.execute_function(*self.prepare_experiment(size / self.n_runs))
        flush()

    def execute_function(self, args: Any, kwargs: Any, obj: Any) -> None:
        names = {"args": args, "kwargs": kwargs, "obj": obj}
        exec(self.imports or "", names)
        expression = compile(self.function_to_run.strip(), "function_to_run", "eval")
        started = before_execution(self.output_file, self.function_signature)
        eval(expression, names)
        after_execution(started, self.output_file, self.function_signature, obj, args, kwargs)
