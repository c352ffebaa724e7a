"""Recordings of a sensor that follows a script, imported as CSV."""

import csv
import ctypes
import io
from dataclasses import dataclass, field

from jouleflow._library import fallible, options_struct

STEP_S = 0.01

_Files = options_struct(**dict.fromkeys(("samples", "spans", "sensors"), ctypes.c_char_p))
_import = fallible("jf_import_csv", ctypes.c_char_p, *[ctypes.c_void_p] * 3)


@dataclass
class Step:
    """A call, or a pause if it has no name. `readings` fills more columns of the samples."""

    name: str
    seconds: float
    watts: float
    type: str = ""
    readings: dict = field(default_factory=dict)


def import_steps(workspace, steps, path="run.jf", sensor="gpu0", more_spans=(), window_s=STEP_S):
    """The steps run in turn on one thread. `gpu_busy` is a mean, read once every `window_s`."""
    columns = sorted({column for step in steps for column in step.readings})
    samples, spans = [[0, sensor, 0, *[""] * len(columns)]], list(more_spans)
    joules, busy, window = 0, [], round(window_s / STEP_S)
    for step in steps:
        start_s = samples[-1][0]
        for _ in range(round(step.seconds / STEP_S)):
            joules += step.watts * STEP_S
            readings = {column: step.readings.get(column, 0) for column in columns}
            if "gpu_busy" in columns:
                busy.append(readings["gpu_busy"])
                readings["gpu_busy"] = "" if len(busy) % window else sum(busy[-window:]) / window
            time_s = round(len(samples) * STEP_S, 6)
            samples.append([time_s, sensor, round(joules, 6), *readings.values()])
        if step.name:
            spans.append((start_s, samples[-1][0], step.name, step.type, "main"))
    tables = {
        "samples": [("time_s", "sensor", "energy_j", *columns), *samples],
        "spans": [("start_s", "end_s", "name", "type", "thread"), *spans],
        "sensors": [("sensor", "update_s"), (sensor, 0.0001)],
    }
    for name, rows in tables.items():
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        workspace.write(f"{name}.csv", text.getvalue())
    files = {name: bytes(workspace.folder / f"{name}.csv") for name in tables}
    _import(bytes(workspace.folder / path), ctypes.byref(_Files(**files)), None, None)
    return path
