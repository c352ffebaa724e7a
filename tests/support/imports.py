"""Recordings with exact joules, made through `import csv`."""

IDLE_WATTS, QUIET_S, STEP_S = 30, 1, 0.01


def import_tables(workspace, path, samples, spans, sensors=("sensor,kind", "cpu0,cpu")):
    """Each table is a list of lines."""
    tables = {"samples": samples, "spans": spans, "sensors": sensors}
    for table, lines in tables.items():
        workspace.write(f"{table}.csv", "\n".join(lines))
    workspace.succeed("import", "csv", *(f"--{table}={table}.csv" for table in tables), "-o", path)
    return path


def import_calls(workspace, path, calls, sensor="cpu0"):
    """Calls are (name, seconds, net watts), one after another. A name "a/b" is b nested in a."""
    samples, spans = [(0, 0)], []

    def draw(seconds, watts):
        for _ in range(round(seconds / STEP_S)):
            samples.append((len(samples) * STEP_S, samples[-1][1] + (IDLE_WATTS + watts) * STEP_S))

    draw(QUIET_S, 0)
    for names, seconds, watts in calls:
        start_s = samples[-1][0]
        draw(seconds, watts)
        for depth, name in enumerate(names.split("/")):
            spans.append(f"{start_s + depth * 1e-6:.6f},{samples[-1][0] - depth * 1e-6:.6f},{name}")
    draw(QUIET_S, 0)
    lines = (f"{time_s:.6f},{sensor},{joules:.6f}" for time_s, joules in samples)
    return import_tables(
        workspace,
        path,
        ["time_s,sensor,energy_j", *lines],
        ["start_s,end_s,name", *spans],
        ["sensor,kind,update_s", f"{sensor},{sensor[:3]},0.0001"],
    )
