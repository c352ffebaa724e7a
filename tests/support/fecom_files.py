"""Synthetic files in FECoM's formats, from a machine whose true power is known."""

import io
import json
from dataclasses import dataclass

EPOCH_NS = 1_700_000_000 * 10**9
IDLE_WATTS = {"cpu": 30.0, "ram": 5.0, "gpu": 20.0}
BUSY_WATTS = {"cpu": 50.0, "ram": 6.0, "gpu": 100.0}
KINDS = tuple(IDLE_WATTS)


@dataclass
class Machine:
    """It is busy in the given stretches of seconds, and idle otherwise."""

    busy: list
    interval_s: float = 0.5

    def busy_s(self, start, end):
        return sum(max(min(end, stop) - max(start, begin), 0) for begin, stop in self.busy)

    def net_joules(self, kind, start, end):
        return (BUSY_WATTS[kind] - IDLE_WATTS[kind]) * self.busy_s(start, end)

    def joules(self, kind, start, end):
        return IDLE_WATTS[kind] * (end - start) + self.net_joules(kind, start, end)

    def gpu_watts(self, time):
        return self.joules("gpu", time, time + 1e-6) / 1e-6

    def record(self, name, start, end, trace=None, sizes=(None, None, None)):
        """By default the samplers run from 30 s before the call to 20 s after it."""
        zero, stop = trace or (start - 30, end + 20)
        step = self.interval_s
        ticks = [step * i for i in range(round((stop - zero) / step) + 1)]
        frames = {
            kind: frame(
                ["time_elapsed", "energy (J)"],
                [[t, self.joules(kind, zero + t - step, zero + t)] for t in ticks[1:]],
            )
            for kind in ("cpu", "ram")
        }
        frames["gpu"] = frame(
            ["timestamp", "power_draw (W)", "time_elapsed", "temperature"],
            [[EPOCH_NS / 1e9 + zero + t, round(self.gpu_watts(zero + t), 2), t, 41] for t in ticks],
        )
        heat = [[i, 33, float(to_ns(zero + 5 + i))] for i in range(3)]
        times = {"start_time_execution": to_ns(start), "end_time_execution": to_ns(end)}
        times |= {"sys_start_time_perf": to_ns(zero), "sys_start_time_nvidia": to_ns(zero)}
        return {
            name: {
                "energy_data": frames,
                "times": times,
                "cpu_temperatures": frame(["time_elapsed", "temperature", "timestamp"], heat),
                "settings": {"measurement_interval_s": step},
                "input_sizes": dict(
                    zip(("args_size", "kwargs_size", "object_size"), sizes, strict=True)
                ),
            }
        }


def to_ns(seconds):
    return EPOCH_NS + round(seconds * 1e9)


def frame(columns, rows):
    return json.dumps({"columns": columns, "index": list(range(len(rows))), "data": rows})


def body(record):
    (value,) = record.values()
    return value


def names(records):
    return [next(iter(record)) for record in records]


def write_experiment(folder, number, records, **options):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"experiment-{number}.json"
    path.write_text(json.dumps(records, **options))
    return path


def fecom_joules(record, kind):
    """Gross and net joules as FECoM defines them, or None where it finds no energy."""
    import pandas

    times, settings = body(record)["times"], body(record)["settings"]
    table = pandas.read_json(io.StringIO(body(record)["energy_data"][kind]), orient="split")
    clock, step = "nvidia" if kind == "gpu" else "perf", settings["measurement_interval_s"]
    elapsed = table["time_elapsed"]
    joules = table.iloc[:, 1] * (step if kind == "gpu" else 1)
    start, end = times[f"start_time_{clock}"], times[f"end_time_{clock}"]
    first, stop = ((elapsed - marker).abs().idxmin() for marker in (start, end))
    if stop <= first:
        return None
    assert round(elapsed[first], 6) >= round(start, 6)
    assert elapsed[stop - 1] <= end
    baseline_rows = int(settings["wait_per_stable_check_loop_s"] / step)
    baseline = joules[elapsed < times["start_time_perf"]].iloc[-baseline_rows:].mean()
    gross = joules.iloc[first:stop].sum(skipna=False)
    return gross, gross - (stop - first) * baseline
