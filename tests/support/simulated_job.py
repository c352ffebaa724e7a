"""Writes the recordings of a job on several nodes, whose true joules are known.

In each step a rank computes, and then waits in an all_reduce until the slowest has come.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

IDLE_W, COMPUTE_W, WAIT_W, GPU_IDLE_W, GPU_W = 30.0, 40.0, 10.0, 20.0, 100.0
CPU_COUNT, IDLE_W_PER_CPU, BUSY_W_PER_CPU = 4, 1.0, 6.0
IDLE_S, READ_S, STEP_S, RANK_DELAY_S = 1.0, 0.01, 0.5, 0.05
TOKENS = 1000
COLLECTIVE = "torch.distributed.all_reduce"
SCHEMA = """
PRAGMA application_id = 1246121047; PRAGMA user_version = 2; PRAGMA synchronous = OFF; BEGIN;
CREATE TABLE run (run, key, value);
CREATE TABLE series (run, id, sensor, source, detail, kind, estimated, in_total, quantity, unit,
    range, max_watts, update_s, averaging_s, idle_watts, idle_error_watts, noise_j2_per_s);
CREATE TABLE labels (run, id, name, type, site);
CREATE TABLE threads (run, id, process_id, thread_id);
CREATE TABLE sample_chunks (run, series, first_ns, last_ns, count, data);
CREATE TABLE span_chunks (run, thread, first_ns, last_ns, count, data);
CREATE TABLE open_spans (run, thread, label, start_ns);
CREATE TABLE counts (run, time_ns, label, amount);
CREATE TABLE arguments (run, label, shapes, calls, bytes);
CREATE TABLE warnings (run, text);
CREATE TABLE process_ranks (run, process_id, rank);
"""


def encoded(numbers):
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def seconds_by(stretches, times_s):
    return sum(np.clip(times_s - start_s, 0, end_s - start_s) for start_s, end_s in stretches)


@dataclass
class Job:
    nodes: int = 3
    ranks_per_node: int = 2
    steps: int = 20
    job_id: str = "job"
    sensor: str = "rapl"  # or "perf", whose counter starts at zero for each reader; or None
    has_gpus: bool = False  # each rank has one, and sees it as gpu0
    has_collectives: bool = True
    straggler: int | None = None
    clock_ahead_s: dict = field(default_factory=dict)  # by node
    killed_at_s: dict = field(default_factory=dict)  # by node
    is_one_recording_a_node: bool = False  # as under torchrun
    wall_start_s: float = 1.8e9
    node_names: tuple = ()
    call_name: str = "compute"
    keys: dict = field(default_factory=dict)  # more for the table `run`

    @property
    def seconds(self):
        return (self.steps + 1) * STEP_S

    def ranks_of(self, node):
        return range(node * self.ranks_per_node, (node + 1) * self.ranks_per_node)

    def work(self, rank):
        """When it computes and when it waits, in seconds since the job's start."""
        shares = np.random.default_rng(rank).uniform(0.2, 0.7, self.steps)
        starts_s = STEP_S * (0.5 + np.arange(self.steps))
        ends_s = starts_s + STEP_S * (0.95 if rank == self.straggler else shares)
        return np.column_stack([starts_s, ends_s]), np.column_stack([ends_s, starts_s + STEP_S])

    def busy_seconds(self, rank):
        return [float(np.diff(stretches).sum()) for stretches in self.work(rank)]

    def net_joules(self, rank):
        return float(np.dot(self.busy_seconds(rank), [COMPUTE_W, WAIT_W]))

    def counter_joules(self, node, times_s):
        work = [self.work(rank) for rank in self.ranks_of(node)]
        return IDLE_W * times_s + sum(
            COMPUTE_W * seconds_by(computing, times_s) + WAIT_W * seconds_by(waiting, times_s)
            for computing, waiting in work
        )

    def node_joules(self, node, from_s=0, to_s=None):
        to_s = self.killed_at_s.get(node, self.seconds) if to_s is None else to_s
        return float(np.diff(self.counter_joules(node, np.array([from_s, to_s])))[0])

    @property
    def joules(self):
        return sum(self.node_joules(node) for node in range(self.nodes))

    def write(self, folder, stem="job"):
        """Returns the paths, in the order of the ranks."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for node in range(self.nodes):
            ranks = list(self.ranks_of(node))
            for held in [ranks] if self.is_one_recording_a_node else [[rank] for rank in ranks]:
                paths.append(folder / f"{stem}.{held[0]}.jf")
                with closing(sqlite3.connect(paths[-1])) as database:
                    database.executescript(SCHEMA)
                    _Recorder(self, node, held, database).record()
                    database.commit()
        return paths


class _Recorder:
    """A node's first rank starts and ends first, so no one recording covers the node."""

    def __init__(self, job, node, ranks, database):
        self.job, self.node, self.ranks, self.database = job, node, ranks, database
        self.start_s = RANK_DELAY_S * (ranks[0] % job.ranks_per_node)
        early_s = RANK_DELAY_S * (job.ranks_of(node)[-1] - ranks[-1])
        self.end_s = job.killed_at_s.get(node, job.seconds - early_s)
        self.series_count = 0

    def ns(self, seconds):
        return round((seconds + 1000 + 7777.7 * self.node) * 1e9)

    def insert(self, table, *values):
        self.database.execute(f"INSERT INTO {table} VALUES (1{', ?' * len(values)})", values)

    def add_series(self, sensor, source, detail, quantity, times_s, values, counter_range=0):
        is_estimate = quantity == "job_cpu"
        in_total = not is_estimate or not self.job.sensor
        description = sensor, source, detail, sensor[:3], is_estimate, in_total, quantity
        timing = 1e-6, counter_range, 0, 1e-4, 0, 0, 0, 0
        self.insert("series", self.series_count, *description, *timing)
        raws = np.round(values * 1e6).astype(int)
        times = [self.ns(time_s) for time_s in times_s]
        samples = np.column_stack([times, raws % counter_range if counter_range else raws])
        data = encoded(map(zigzag, np.diff(samples, axis=0, prepend=0).ravel().tolist()))
        self.insert("sample_chunks", self.series_count, times[0], times[-1], len(times), data)
        self.series_count += 1

    def add_sensors(self):
        job = self.job
        times_s = np.arange(self.start_s - IDLE_S, self.end_s + 2 * READ_S, READ_S)
        times_s += 1e-3 * (self.ranks[0] % 7)
        if job.sensor:
            joules = job.counter_joules(self.node, times_s)
            joules += -joules[0] if job.sensor == "perf" else 500
            self.add_series("cpu0", job.sensor, "", "energy", times_s, joules, 700_000_000)
        cpu_s = sum(seconds_by(job.work(rank)[0], times_s) for rank in self.ranks)
        self.add_series("cpu", "cpu-time", "", "job_cpu", times_s, cpu_s)
        if job.has_gpus:
            joules = GPU_IDLE_W * (times_s + 100) + GPU_W * cpu_s
            self.add_series("gpu0", "nvml", f"GPU-{self.ranks[0]:04}", "energy", times_s, joules)

    def add_calls(self, thread, rank):
        process_id = 100 + thread  # The same in each recording, as in containers.
        self.insert("threads", thread, process_id, process_id)
        if self.job.is_one_recording_a_node:
            self.insert("process_ranks", process_id, rank)
        numbers, last_ns = [], 0
        for step in zip(*self.job.work(rank), strict=True):
            for label, (start_s, end_s) in enumerate(step):
                if end_s <= self.end_s:
                    start_ns = self.ns(start_s)
                    numbers += [label, zigzag(start_ns - last_ns), self.ns(end_s) - start_ns]
                    last_ns = self.ns(end_s)
        self.insert("span_chunks", thread, self.ns(0), last_ns, len(numbers) // 3, encoded(numbers))
        self.insert("counts", self.ns(1), 2, TOKENS)

    def record(self):
        job, node = self.job, self.node
        wall_s = job.wall_start_s + job.clock_ahead_s.get(node, 0)
        keys = {
            "job_id": job.job_id,
            "node_id": job.node_names[node] if job.node_names else f"n{node}/{node:036}",
            "launcher": "torchrun" if job.is_one_recording_a_node else "mpirun",
            "rank": self.ranks[0],
            "rank_count": job.nodes * job.ranks_per_node,
            "program": "train.py",
            "rest_name": "(python)",
            "started_unix_ns": round(wall_s * 1e9) + round(self.start_s * 1e9),
            "idle_start_ns": self.ns(self.start_s - IDLE_S),
            "idle_end_ns": self.ns(self.start_s),
            "start_ns": self.ns(self.start_s),
            "end_ns": self.ns(self.end_s),
            "finished": node not in job.killed_at_s,
            "counts_are_timed": 1,
            "cpu_count": CPU_COUNT,
            "idle_watts_per_cpu": IDLE_W_PER_CPU,
            "busy_watts_per_cpu": BUSY_W_PER_CPU,
        }
        for key, value in (keys | job.keys).items():
            self.insert("run", key, value)
        waiting = (COLLECTIVE, "collective") if job.has_collectives else ("poll", "")
        for number, label in enumerate([(job.call_name, ""), waiting, ("tokens", "")]):
            self.insert("labels", number, *label, "")
        self.add_sensors()
        for thread, rank in enumerate(self.ranks):
            self.add_calls(thread, rank)
