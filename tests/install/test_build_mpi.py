"""Building the MPI plug-in from the source that is installed with the package."""

import sys

import numpy as np

from support import maps
from support.commands import assert_refused


def build(workspace, *options):
    return workspace.execute(sys.executable, "-m", "jouleflow.build_mpi", *options)


def test_ranks_map_through_a_plug_in_that_was_built_here(workspace):
    maps.mpirun(workspace)
    wanted = maps.save_network(workspace, 50)
    plugin = workspace.folder / "plug in.so"
    result = build(workspace, "-o", plugin.name)
    assert f"JOULEFLOW_MPI_PLUGIN={plugin}" in result.stdout, result.stderr
    workspace.environment["JOULEFLOW_MPI_PLUGIN"] = str(plugin)
    maps.succeed(workspace, ranks=2)
    np.testing.assert_allclose(maps.outputs(workspace)["y"], wanted, atol=1e-4)


def test_a_failure_names_its_cause_and_keeps_the_earlier_plug_in(workspace):
    earlier = workspace.write("plugin.so", "earlier")
    for options, cause in [
        (["--mpicc", "absent-mpicc", "-o", earlier], "cannot run absent-mpicc"),
        (["--mpicc", "false", "-o", earlier], "false could not build"),
        (["-o", "absent/plugin.so"], "cannot write"),
    ]:
        assert_refused(build(workspace, *options), 1, cause)
    assert list(workspace.folder.iterdir()) == [earlier]
    assert earlier.read_text() == "earlier"
