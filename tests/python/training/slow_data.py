"""What the training scripts share. It knows nothing of Jouleflow."""

import atexit
import os
import time

SECONDS_PER_SAMPLE = float(os.environ.get("SECONDS_PER_SAMPLE", "0.002"))
_spent_s = []


def decode(samples=1):
    """Keeps a core busy, as decoding an image would."""
    start = time.monotonic()
    while time.monotonic() < start + samples * SECONDS_PER_SAMPLE:
        pass
    _spent_s.append(time.monotonic() - start)


atexit.register(lambda: print("decoding", sum(_spent_s)))
