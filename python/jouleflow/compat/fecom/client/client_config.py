"""An earlier name of `patching.patching_config`."""

from jouleflow.compat.fecom.patching.patching_config import CODE_DIR, EXPERIMENT_DIR, PROJECT_PATH

__all__ = ["CODE_DIR", "EXPERIMENT_DIR", "PROJECT_PATH"]
