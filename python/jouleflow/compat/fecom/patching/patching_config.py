"""FECoM's users edit their project's path into this module. Here it comes from the environment."""

import os
from pathlib import Path

PROJECT_PATH = Path(os.environ.get("JOULEFLOW_FECOM_PROJECT", ".")).absolute()
EXPERIMENT_DIR = PROJECT_PATH / "data" / "energy-dataset"
CODE_DIR = PROJECT_PATH / "data" / "code-dataset" / "Patched-Repositories"
UNPATCHED_CODE_DIR = CODE_DIR.with_name("Repositories")
