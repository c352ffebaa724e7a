"""Packages that only some features need."""

import importlib
from typing import Any


def import_optional(package: str, feature: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        message = f"{feature} needs {package}; install it with: pip install {package}"
        raise ModuleNotFoundError(message, name=package) from None
