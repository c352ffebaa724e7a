"""Write a simulated power trace whose true joules per call name are known.

    simulate.py SCENARIO DIR [--seed N]     writes DIR/{sensors,samples,spans,truth}.csv

The sensor behaves as hardware does: it updates on its own clock, so a reading is up
to one update period stale. It is an energy counter, or a power gauge that averages
over a trailing window. Asynchronous GPU work also gets DIR/kernels.csv. Needs numpy.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

IDLE_W = 30.0
QUIET_S = 2.0  # idle time before the first call and after the last
ENERGY_UNIT_J = 2.0**-14
RAPL_UPDATE_S = 2.0**-10
NVML_UPDATE_S = 0.1
OTHERS_W_PER_CPU = 12.0
LAUNCH_S = 200e-6
STATUS_READ_S = 0.1  # of CPU times, and of a GPU's contexts and use


@dataclass(frozen=True)
class Scenario:
    names: int
    shortest_s: float
    longest_s: float
    seconds: float
    update_s: float
    read_s: float
    sensor: str = "cpu0"
    shuffled: bool = False  # a new call order each round; otherwise a fixed loop
    threads: int = 1
    duration_spread: float = 0.05
    averaging_s: float = 0.0  # above zero, the sensor is a power gauge
    throttling: float = 0.0  # the share of its power that a call has lost by the end
    watts: tuple[float, float] = (15, 150)  # above idle, of the lightest and the heaviest name
    nested: bool = False  # each round is a span too, with a power of its own between its calls
    two_powers: bool = False  # some calls of each name draw a third of its power
    saturation: float = 0.0  # n threads draw the sum of their powers times n ** -saturation
    lag_s: float = 0.0  # the sensor answers this late, and does not say so
    gaps: int = 0  # how often the sensor fails for a second and restarts its counter
    other_cpus: float = 0.0  # other processes come and go, and use up to this many CPUs
    pause_s: float = 0.0  # the typical time with no span between rounds
    tail_w: float = 0.0  # after work, a GPU's power fades from this much above idle
    tail_s: float = 0.5
    tail_in_calls: bool = False  # it also fades during brief calls that do not use the GPU
    held_w: float = 0.0  # what an open GPU context adds; call0 then only loads data
    gpu_status: bool = False  # the GPU reports its contexts and when it is in use
    kernels: int = 0  # each call returns at once and queues this many; a last call waits for them
    kernel_duty: float = 1.0  # the share of a call's time on the GPU in which its kernels run
    traced: float = 1.0  # the share of the job, from its start, that the trace of kernels covers


SCENARIOS = {
    "long": Scenario(6, 0.2, 3.0, 60, RAPL_UPDATE_S, 0.01),
    "train-step": Scenario(8, 2e-3, 40e-3, 30, RAPL_UPDATE_S, 0.01),
    "operators": Scenario(12, 100e-6, 3e-3, 60, RAPL_UPDATE_S, 0.002),
    "threads": Scenario(8, 2e-3, 40e-3, 30, RAPL_UPDATE_S, 0.005, threads=2),
    "gpu": Scenario(6, 10e-3, 150e-3, 120, NVML_UPDATE_S, 0.01, "gpu0", shuffled=True),
    "gpu-averaged": Scenario(6, 0.1, 1.5, 240, NVML_UPDATE_S, 0.02, "gpu0", True, averaging_s=1.0),
    "throttled": Scenario(8, 2e-3, 40e-3, 30, RAPL_UPDATE_S, 0.005, throttling=0.3),
    # Too fast and too regular for its sensor: only wide intervals are honest here.
    "hopeless": Scenario(6, 100e-6, 400e-6, 20, NVML_UPDATE_S, 0.01, "gpu0"),
}
_STEP, _GPU = SCENARIOS["train-step"], SCENARIOS["gpu"]
SCENARIOS |= {
    "nested": replace(_STEP, nested=True),
    "two-powers": replace(_STEP, two_powers=True),
    "saturated": replace(SCENARIOS["threads"], saturation=0.5),
    "gaps": replace(_STEP, gaps=4),
    "other-processes": replace(_STEP, other_cpus=3),
    "once": Scenario(150, 5e-3, 1.0, 1, RAPL_UPDATE_S, 0.01),
    "many-names": Scenario(3000, 1e-3, 20e-3, 120, RAPL_UPDATE_S, 0.005, shuffled=True),
    "inference": Scenario(60, 20e-6, 1.3e-3, 3, RAPL_UPDATE_S, 0.004, watts=(60, 90)),
    "gpu-late": replace(_GPU, lag_s=0.06),
    "gpu-tail": replace(_GPU, pause_s=0.6, tail_w=60),
    "gpu-held": replace(_GPU, pause_s=0.3, held_w=20),
    "gpu-status": replace(_GPU, pause_s=1.5, tail_w=60, held_w=20, gpu_status=True),
    "gpu-hidden-tail": replace(_GPU, pause_s=1.5, tail_w=60, held_w=20, tail_in_calls=True),
}
_ASYNC = replace(_GPU, kernels=10)
SCENARIOS |= {
    "async": _ASYNC,
    "async-untraced": replace(_ASYNC, traced=0),
    "async-part-lost": replace(_ASYNC, traced=0.75),
    "async-loop": replace(_ASYNC, shortest_s=2e-3, longest_s=20e-3, seconds=60, shuffled=False),
    "async-streams": replace(_ASYNC, threads=2, saturation=0.5),
    "async-gaps": replace(
        SCENARIOS["gpu-hidden-tail"], kernels=40, kernel_duty=0.7, pause_s=0.6, gpu_status=True
    ),
}

# What belongs to no call has a negative name index.
OTHERS, TAIL, HELD = -1, -2, -3
BRACKETED = {OTHERS: "(other processes)", TAIL: "(tail)", HELD: "(gpu held)"}


def schedule(s: Scenario, rng: np.random.Generator) -> np.ndarray:
    """Return one row per call: start, end, name index, thread, watts above idle."""
    typical_s = rng.permutation(np.geomspace(s.shortest_s, s.longest_s, s.names))
    watts = rng.permutation(np.linspace(*s.watts, s.names))
    if s.held_w:
        watts[0] = 0
    calls = []
    for thread in range(s.threads):
        own = np.arange(thread, s.names, s.threads)
        now = QUIET_S
        while now < QUIET_S + s.seconds:
            for name in rng.permutation(own) if s.shuffled else own:
                length = typical_s[name] * rng.lognormal(0, s.duration_spread)
                power = watts[name] * rng.normal(1, 0.05) * (1 - s.throttling * now / s.seconds)
                if s.two_powers and rng.random() < 0.4:
                    power /= 3
                    length *= 4 if name % 2 else 1  # the duration gives some of them away
                calls.append((now, now + length, name, thread, power))
                now += length + rng.exponential(0.05 * s.shortest_s)
            if s.threads > 1:
                now += rng.exponential(s.longest_s / 2)
            if s.pause_s:
                now += rng.exponential(s.pause_s)
    return np.array(calls)


def nest(s: Scenario, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn every other call into the own time of a span around its round: spans, then loads."""
    rounds = calls.reshape(-1, s.names, 5)
    outer, inner = rounds[:, 0].copy(), rounds[:, 1::2].reshape(-1, 5)
    outer[:, 1] = rounds[:, -1, 1]
    own = rounds[:, 0::2].copy()
    own[:, :, 2], own[:, :, 4] = 0, outer[:, 4:5]
    own[:, :, 1], own[:, 1:, 0] = rounds[:, 1::2, 0], rounds[:, 1:-1:2, 1]
    return np.concatenate([outer, inner]), np.concatenate([own.reshape(-1, 5), inner])


def queue_kernels(s: Scenario, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Treat the calls as time on the GPU. Give the threads' spans, the kernels, their launches."""
    rounds = calls.reshape(-1, s.names // s.threads, 5)
    launching, waiting = rounds.copy(), rounds[:, -1].copy()
    launching[:, :, 0] = rounds[:, :1, 0] + LAUNCH_S * np.arange(rounds.shape[1])
    launching[:, :, 1] = launching[:, :, 0] + 0.9 * LAUNCH_S
    waiting[:, 0], waiting[:, 2] = launching[:, -1, 0] + LAUNCH_S, s.names
    kernels = np.repeat(calls, s.kernels, axis=0)
    slots = (kernels[:, 1] - kernels[:, 0]) / s.kernels
    kernels[:, 0] += slots * np.tile(np.arange(s.kernels), len(calls))
    kernels[:, 1] = kernels[:, 0] + slots * s.kernel_duty
    launches = np.repeat(launching[:, :, 0].ravel() + 1e-6, s.kernels)
    return np.concatenate([launching.reshape(-1, 5), waiting]), kernels, launches


def saturate(s: Scenario, calls: np.ndarray) -> np.ndarray:
    """Cut the calls wherever the number of busy threads changes, and scale each piece."""
    edges = np.unique(calls[:, :2])
    middles = (edges[:-1] + edges[1:]) / 2
    busy = np.searchsorted(np.sort(calls[:, 0]), middles)
    busy -= np.searchsorted(np.sort(calls[:, 1]), middles)
    return np.array(
        [
            (edges[i], edges[i + 1], name, thread, watts * busy[i] ** -s.saturation)
            for start, end, name, thread, watts in calls
            for i in range(*np.searchsorted(edges, (start, end)))
        ]
    )


def gpu_pauses(s: Scenario, calls: np.ndarray) -> np.ndarray:
    """The start and end of each stretch after GPU work, up to the end of the trace."""
    work = calls[calls[:, 4] != 0] if s.tail_in_calls else calls
    return np.column_stack([work[:, 1], [*work[1:, 0], calls[:, 1].max() + QUIET_S]])


def background(s: Scenario, calls: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The loads that belong to no call, in rows like those of the calls."""
    loads, now, end = [], QUIET_S, calls[:, 1].max()
    while s.other_cpus and (now := now + rng.exponential(2)) < end:
        until = min(now + rng.exponential(2) + 0.5, end)
        loads.append((now, until, OTHERS, 0, OTHERS_W_PER_CPU * rng.uniform(1, s.other_cpus)))
        now = until
    for start, until in gpu_pauses(s, calls) if s.tail_w else ():
        steps = np.arange(start, min(until, start + 8 * s.tail_s), 0.02)
        fading = s.tail_w * np.exp((start - steps) / s.tail_s)
        loads += [(t, min(t + 0.02, until), TAIL, 0, w) for t, w in zip(steps, fading, strict=True)]
    if s.held_w:
        loads.append((QUIET_S, end + QUIET_S, HELD, 0, s.held_w))
    return np.array(loads).reshape(-1, 5)


def status_samples(s: Scenario, calls: np.ndarray, loads: np.ndarray) -> dict[str, np.ndarray]:
    """What the system says of its CPU times and its GPU, as columns of samples.csv."""
    at = np.arange(0, calls[:, 1].max() + QUIET_S, STATUS_READ_S)

    def seconds_by(rows: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        return joules_above_idle(np.column_stack([rows[:, :4], np.ones(len(rows)) * weights]), at)

    if s.other_cpus:
        others, job = loads[loads[:, 2] == OTHERS], seconds_by(calls, 1)
        machine = job + seconds_by(others, others[:, 4] / OTHERS_W_PER_CPU)
        return {"time_s": at, "job_cpu_s": job, "machine_cpu_s": np.floor(machine * 100) / 100}
    if s.gpu_status:
        busy = np.diff(seconds_by(calls[calls[:, 4] != 0], 1), prepend=0) / STATUS_READ_S
        return {"time_s": at, "gpu_contexts": 1.0 * (at > QUIET_S), "gpu_busy": busy.round(2)}
    return {}


def joules_above_idle(calls: np.ndarray, at: np.ndarray) -> np.ndarray:
    edges = np.concatenate([calls[:, 0], calls[:, 1]])
    order = np.argsort(edges)
    power = np.cumsum(np.concatenate([calls[:, 4], -calls[:, 4]])[order])
    energy = np.concatenate([[0], np.cumsum(power[:-1] * np.diff(edges[order]))])
    return np.interp(at, edges[order], energy)


def read_sensor(
    s: Scenario, calls: np.ndarray, end: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    updates = np.arange(-rng.uniform(1, 2) * s.update_s, end, s.update_s)
    updates += rng.normal(0, 0.02 * s.update_s, updates.size)
    noise = np.cumsum(rng.normal(0, 0.05 * IDLE_W * s.update_s, updates.size))
    counter = 1000 + IDLE_W * updates + joules_above_idle(calls, updates) + noise
    if s.averaging_s:
        earlier = np.interp(updates - s.averaging_s, updates, counter - IDLE_W * updates)
        values = IDLE_W + (counter - IDLE_W * updates - earlier) / s.averaging_s
    else:
        values = np.floor(counter / ENERGY_UNIT_J) * ENERGY_UNIT_J

    reads = np.arange(0, end, s.read_s)
    reads += rng.exponential(50e-6, reads.size)
    reads = np.sort(reads[rng.random(reads.size) > 0.005])  # the sampler misses a few wake-ups
    values = values[np.maximum(np.searchsorted(updates, reads - s.lag_s) - 1, 0)]
    for start in np.sort(rng.uniform(QUIET_S, end - QUIET_S - 2, s.gaps)):
        working = (reads < start) | (reads > start + 1)
        reads, values = reads[working], values[working]
        values[reads > start] -= values[reads > start][0]
    return reads, values


def write(s: Scenario, folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    calls = schedule(s, rng)
    spans, loads = nest(s, calls) if s.nested else (calls, calls)
    if s.kernels:
        spans, calls, launches = queue_kernels(s, calls)
        loads = calls
    if s.saturation:
        loads = saturate(s, calls)
    loads = np.concatenate([loads, background(s, calls, rng)])
    reads, values = read_sensor(s, loads, calls[:, 1].max() + QUIET_S, rng)
    truth = []
    for name in np.union1d(loads[:, 2], spans[:, 2]).astype(int):
        own, called = loads[loads[:, 2] == name], spans[spans[:, 2] == name]
        seconds, joules = (called[:, 1] - called[:, 0]).sum(), (own[:, 1] - own[:, 0]) @ own[:, 4]
        truth.append((BRACKETED.get(name, f"call{name}"), len(called), seconds, joules))
    status = status_samples(s, calls, loads)
    extra = list(status)[1:]
    tables = {
        "sensors": [
            ("sensor", "kind", "update_s", "averaging_s"),
            (s.sensor, s.sensor[:3], s.update_s, s.averaging_s),
        ],
        "samples": [("time_s", "sensor", "power_w" if s.averaging_s else "energy_j", *extra)]
        + [
            (f"{t:.9f}", s.sensor, f"{value:.6f}", *[""] * len(extra))
            for t, value in zip(reads, values, strict=True)
        ]
        + [
            (f"{t:.9f}", s.sensor, "", *(f"{value:.6f}" for value in row))
            for t, *row in zip(*status.values(), strict=True)
        ],
        "spans": [("start_s", "end_s", "name", "thread")]
        + [(f"{a:.9f}", f"{b:.9f}", f"call{n:.0f}", f"{th:.0f}") for a, b, n, th, _ in spans],
        "truth": [("name", "calls", "seconds", "net_joules"), *truth],
    }
    if s.kernels and s.traced:
        known = calls[:, 1] <= s.traced * calls[:, 1].max()
        tables["kernels"] = [("launch_s", "start_s", "end_s", "thread")] + [
            (f"{launch:.9f}", f"{a:.9f}", f"{b:.9f}", f"{thread:.0f}")
            for launch, (a, b, _, thread, watts) in zip(launches[known], calls[known], strict=True)
            if watts != 0
        ]
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        with open(folder / f"{table}.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write(SCENARIOS[args.scenario], args.folder, args.seed)
