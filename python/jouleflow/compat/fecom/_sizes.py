"""The sizes of arguments as FECoM defines them: the length of their pickle."""

import pickle
from typing import Any


class _ByteCounter:
    total = 0

    def write(self, data: Any) -> None:
        self.total += memoryview(data).nbytes


def pickled_bytes(value: object) -> int | None:
    """None for None, and for what cannot be pickled. Large arrays are not copied."""
    if value is None:
        return None
    counter = _ByteCounter()
    try:
        pickle.dump(value, counter, protocol=5)
    except Exception:
        return None
    return counter.total
