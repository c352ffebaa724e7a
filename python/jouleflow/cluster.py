"""The ranks and nodes of a job, as `Report.jobs` gives them. A figure that is not known is None."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jouleflow.figures import Energy, build


@dataclass(frozen=True)
class RankRow(Energy):
    """One rank's calls of one name, with their own joules."""

    name: str
    type: str
    calls: float
    seconds: float
    own_seconds: float
    resolved: bool


@dataclass(frozen=True)
class Rank(Energy):
    """Waiting is the time in collectives. A rank that was killed has not `finished`."""

    rank: int
    node: str
    seconds: float
    finished: bool
    resolved: bool
    waiting_seconds: float | None
    waiting_joules: float | None
    rows: list[RankRow] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class Node(Energy):
    """`ranks` is a text such as "0-3, 8"."""

    name: str
    ranks: str
    start_seconds: float
    seconds: float
    estimated: bool
    finished: bool
    clock_ahead_seconds: float


@dataclass(frozen=True)
class Job:
    """An imbalance is how far the costliest lies above the mean, as a share of it."""

    run: int
    partial: bool
    missing_ranks: str
    segment_count: int
    estimated: bool
    joules: float | None
    waiting_joules: float | None
    waiting_resolved: bool
    rank_imbalance: float | None
    node_imbalance: float | None
    nodes: list[Node] = dataclasses.field(repr=False)
    ranks: list[Rank] = dataclasses.field(repr=False)


def job_from(values: Mapping[str, Any]) -> Job:
    ranks = [
        build(Rank, rank, rows=[build(RankRow, row) for row in rank["rows"]])
        for rank in values["ranks"]
    ]
    return build(Job, values, nodes=[build(Node, node) for node in values["nodes"]], ranks=ranks)
