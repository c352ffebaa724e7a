"""The two calls that FECoM puts around each call of a script, or around the whole script."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jouleflow.compat.fecom import _recorder
from jouleflow.compat.fecom._names import name_given_later

_Path = str | os.PathLike[str]
_WHOLE_SCRIPT = "project-level"


def before_execution(
    experiment_file_path: _Path | None = None,
    function_to_run: str | None = None,
    enable_skip_calls: bool = True,
) -> Mapping[str, int]:
    """Begin a call, with no wait for a steady machine. Give the result to `after_execution`."""
    name = function_to_run or name_given_later(sys._getframe(1)) or _WHOLE_SCRIPT
    return _recorder.recorder.begin(name)


def after_execution(
    start_times: Mapping[str, int] | None,
    experiment_file_path: _Path | None,
    function_to_run: str | None = None,
    method_object: Any = None,
    function_args: Any = None,
    function_kwargs: Any = None,
    enable_skip_calls: bool = True,
    project_metadata: Any = None,
) -> None:
    """End the call, and add its record to the experiment file. Only sizes of arguments are kept.

    With `enable_skip_calls`, a name that has had a thousand short calls gets no more records of
    such calls.
    """
    if not isinstance(start_times, _recorder.OpenCall):
        raise TypeError("start_times must be what before_execution returned")
    if "JOULEFLOW_WARM_UP" in os.environ:
        experiment_file_path = None
    _recorder.recorder.end(
        start_times,
        function_to_run or start_times.name,
        None if experiment_file_path is None else Path(experiment_file_path),
        (function_args, function_kwargs, method_object),
        may_skip=enable_skip_calls,
    )


# Patched calls often lie in a `tf.function`. This mark keeps TensorFlow from rewriting these two.
for _function in (before_execution, after_execution):
    vars(_function)["autograph_info__"] = None
