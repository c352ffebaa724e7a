"""Starts the instrumenter. `jouleflow run` puts this folder on PYTHONPATH.

Any Python may load this file, so it keeps to old syntax until the version is known.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(_FOLDER)


def _obstacle() -> str:
    if sys.implementation.name != "cpython":
        return "it is not CPython"
    if not (3, 10) <= sys.version_info[:2] <= (3, 14):
        return "only Python 3.10 to 3.14 can be instrumented"
    if "t" in sys.abiflags:
        return "free-threaded builds cannot be instrumented"
    return ""


def _start_instrumenter() -> bool:
    import importlib.util

    # By path and under a private name, since this Python may have no jouleflow, or another one.
    name = "_jouleflow_instrument"
    spec = importlib.util.spec_from_file_location(name, _PACKAGE + "/instrument/__init__.py")
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.start() is not None


def _warn_in_report(reason: str) -> None:
    import ctypes

    message = "Calls in " + sys.executable + " are not measured: " + reason + "."
    ctypes.CDLL(_PACKAGE + "/_native/lib/libjouleflow.so").jf_warn(os.fsencode(message))


def _refuse_notebook(reason: str) -> None:
    """Left to itself, Python would take the JSON for a script that does nothing."""
    script = getattr(sys, "argv", [""])[0]
    if script.lower().endswith(".ipynb"):
        message = "jouleflow: cannot run " + script + " in " + sys.executable + ": " + reason
        os.write(2, os.fsencode(message + "\n"))
        os._exit(125)


def _start() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    obstacle = _obstacle()
    try:
        if not obstacle and not _start_instrumenter():
            _refuse_notebook("it cannot reach the recorder")
    except ImportError as error:
        obstacle = str(error)
    if obstacle:
        _refuse_notebook(obstacle)
        _warn_in_report(obstacle)


try:
    _start()
finally:
    # The module that this one hides still runs. If there is none, `site` expects the ImportError.
    _this_module = sys.modules.pop("sitecustomize")
    __import__("sitecustomize")
