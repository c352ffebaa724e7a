import os
import signal

import pytest

from support.commands import Workspace
from support.live_counter import LiveCounter

# ONNX Runtime may send an event as it is imported, before it can be told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell's background job ignores these, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(name.endswith("counter") for name in item.fixturenames):
            item.add_marker("paced")


@pytest.fixture
def workspace(tmp_path):
    """A folder in which to run jouleflow, on a machine with no sensor."""
    return Workspace(tmp_path)


@pytest.fixture
def counter(workspace):
    """Gives the workspace a RAPL package that idles at 30 W and wraps every 60 J."""
    with LiveCounter(workspace.sysfs, idle_watts=30, range_joules=60) as live:
        yield live
