"""Knows the calls in which a rank waits for others. src/record/ranks.h has the same type."""

import re

COLLECTIVE_TYPE = "collective"

_TORCH_VERBS = (
    r"_?(all_?(reduce|gather)|all_?to_?all|reduce|gather|scatter|broadcast|(monitored_)?barrier"
    r"|send|recv)(_\w+)?"
)
_MPI_VERBS = (
    r"(?i:(neighbor_)?(all(reduce|gather|toall)|reduce(_scatter(_block)?)?|gather|scatter|bcast"
    r"|barrier|(ex)?scan)[vw]?|s?send|recv|sendrecv(_replace)?|m?probe|wait(all|any|some)?|fence)"
)
_NAMES = (
    rf"torch\.distributed\.((nn\.(functional\.)?|ProcessGroup\w*\.)?{_TORCH_VERBS}|(\w+\.)*Work\.wait)"
    rf"|mpi4py\.MPI\.\w+\.{_MPI_VERBS}"
    r"|accelerate\.Accelerator\.(wait_for_everyone|gather(_for_metrics)?|reduce)"
)


def is_collective(name: str) -> bool:
    """A blocking send or receive counts too. Calls that only start one, such as `isend`, do not."""
    return name.startswith(("torch.distributed.", "mpi4py.", "accelerate.")) and bool(
        re.fullmatch(_NAMES, name)
    )
