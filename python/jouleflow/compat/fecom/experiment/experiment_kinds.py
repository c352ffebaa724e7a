"""The first folder of an experiment's path."""

import enum


class ExperimentKinds(enum.Enum):
    DATA_SIZE = "data-size"
    METHOD_LEVEL = "method-level"
    PROJECT_LEVEL = "project-level"
