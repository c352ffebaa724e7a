"""One job on three hosts, each with its own sensor and two ranks, started by a real mpirun."""

import json
from contextlib import ExitStack

import pytest

from support.commands import JOULEFLOW, calls_of, rows_of
from support.hosts import NETWORK, inside, joined_hosts
from support.launchers import MPIRUN, needs_mpirun
from support.live_counter import LiveCounter

# In place of ssh. A host has its own name, sensor, folders and shared memory.
AGENT = """
    #!/bin/sh
    number=${{1##*.}}; shift
    export JOULEFLOW_SYSFS={folder}/host$number/sys TMPDIR={folder}/host$number
    exec nsenter --net=/run/netns/{hub}-$number unshare --uts --ipc \\
        sh -c "echo host$number > /proc/sys/kernel/hostname; $*"
"""

JOB = """
    import os, pathlib
    import jouleflow as jf
    from support.live_counter import draw
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    with jf.span("work"):
        joules = draw(20 + 5 * rank, 3 + 0.4 * rank)
    pathlib.Path(f"truth{rank}").write_text(str(joules))
"""


@needs_mpirun
@pytest.mark.paced
def test_the_merged_total_is_within_one_percent(workspace):
    idle_watts = {"host1": 30, "host2": 45, "host3": 60}
    workspace.write("job.py", JOB)
    with joined_hosts(len(idle_watts)) as (hub, hosts), ExitStack() as counters:
        for host, watts in idle_watts.items():
            counters.enter_context(LiveCounter(workspace.folder / host / "sys", watts, 200))
        agent = workspace.write("agent", AGENT.format(folder=workspace.folder, hub=hub))
        agent.chmod(0o755)
        result = workspace.execute(
            *(*inside(hub), *MPIRUN, "--host", ",".join(f"{address}:2" for address in hosts)),
            *("--mca", "plm_rsh_agent", agent, "--mca", "plm_rsh_no_tree_spawn", 1),
            *("--mca", "oob_tcp_if_include", NETWORK),
            *("-n", 6, JOULEFLOW, "run", "job.py"),
        )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("is recorded in") == len(hosts)

    names = [f"job.{rank}.jf" for rank in range(6)]
    runs = [workspace.run_table(name) for name in names]
    net_joules = sum(float(path.read_text()) for path in workspace.folder.glob("truth*"))
    idle_joules = 0
    for host, watts in idle_watts.items():
        first, second = (run for run in runs if run["node_id"].startswith(f"{host}/"))
        end_ns = max(first["end_ns"], second["end_ns"])
        idle_joules += watts * (end_ns - min(first["start_ns"], second["start_ns"])) / 1e9
    report = json.loads(workspace.succeed("report", *names, "--format=json").stdout)
    assert (report["runs"], report["estimated"], calls_of(report)) == (1, False, {"work": 6})
    assert report["joules"] == pytest.approx(idle_joules + net_joules, rel=0.01)
    assert report["net_joules"] == pytest.approx(net_joules, rel=0.1)
    assert "(other ranks)" not in rows_of(report)
