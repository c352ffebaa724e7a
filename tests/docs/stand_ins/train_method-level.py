"""Stands in for a script that FECoM has patched. Its imports work once the manual's sed has run."""

import sys

from fecom.measurement.execution import after_execution, before_execution
from fecom.patching.patching_config import EXPERIMENT_DIR

number, project = sys.argv[1:]
file = EXPERIMENT_DIR / "method-level" / project / f"experiment-{number}.json"
started = before_execution(file, "sum()")
sum(range(1000))
after_execution(started, file, "sum()")
assert file.exists()
