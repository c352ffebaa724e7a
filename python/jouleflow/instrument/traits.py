"""What the C hook must know of a name besides its text. python/hook/hook.h has the same values."""

import builtins
import itertools

from .collectives import COLLECTIVE_TYPE, is_collective

COMPILED = 1 << 0  # Nothing within its span gets a span.
MAY_TRACE = 1 << 1  # It may call the user's code in order to compile it.
STARTS_LOOP = 1 << 2  # It is an `__iter__`.
# These have no span of their own, but take steps of their arguments.
ITERATES_FIRST = 1 << 3
ITERATES_REST = 1 << 4
IS_ITER = 1 << 5
IS_NEXT = 1 << 6
# Iterables that are not measured, but may lead to one that is.
PROGRESS_BAR = 1 << 7
MAY_DELEGATE = 1 << 8

# A name, a type and traits.
Answer = tuple[bytes, bytes, int]

ITERATING_BUILTINS = {
    **dict.fromkeys(("enumerate", "list", "tuple", "sum"), ITERATES_FIRST),
    **dict.fromkeys(("map", "filter"), ITERATES_REST),
    "zip": ITERATES_FIRST | ITERATES_REST,
    "iter": IS_ITER,
    "next": IS_NEXT,
}
_ITERTOOLS = {
    **dict.fromkeys(("islice", "cycle", "batched", "pairwise", "groupby"), ITERATES_FIRST),
    **dict.fromkeys(("starmap", "takewhile", "dropwhile", "filterfalse"), ITERATES_REST),
    **dict.fromkeys(("chain", "zip_longest", "product"), ITERATES_FIRST | ITERATES_REST),
}
# By identity, since a callable need not be hashable.
ITERATING_BY_ID = {
    id(getattr(module, name)): traits
    for module, table in ((builtins, ITERATING_BUILTINS), (itertools, _ITERTOOLS))
    for name, traits in table.items()
    if hasattr(module, name)
}

_TRACING_LIBRARIES = frozenset(
    {"jax", "jaxlib", "tensorflow", "keras", "flax", "equinox", "haiku", "optax"}
)

# The starts of the names of compiled functions, and of tools that only trace the user's code.
_COMPILED = (
    "torch.compile(",
    "torch.jit.",
    "torch.export.export",
    "torch.onnx.export",
    "torch.fx.symbolic_trace",
    "torch.fx.Tracer.trace",
    "tensorflow.function(",
    "jax.jit(",
    "jax.pmap(",
)


def answer(name: str, traits: int = 0, label_type: str = "") -> Answer:
    return name.encode(errors="replace"), label_type.encode(errors="replace"), traits


def answer_for_call(name: str | None) -> Answer | None:
    """A library's call, with the traits that follow from its name."""
    if name is None:
        return None
    return answer(
        name,
        COMPILED * name.startswith(_COMPILED)
        | MAY_TRACE * (name.partition(".")[0] in _TRACING_LIBRARIES)
        | STARTS_LOOP * name.endswith(".__iter__"),
        COLLECTIVE_TYPE if is_collective(name) else "",
    )
