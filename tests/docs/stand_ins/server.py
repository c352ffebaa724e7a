"""Stands in for the reader's server: a process that works now and then, until it is ended."""

import time

while True:
    sum(range(10_000))
    time.sleep(0.01)
