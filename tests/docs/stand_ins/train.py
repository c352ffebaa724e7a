"""Stands in for the reader's training script. It takes any arguments."""

import time

import numpy as np

import jouleflow as jf

random = np.random.default_rng(0)
weights = random.normal(size=(128, 128))
for epoch in 1, 2:
    with jf.epoch(epoch):
        for _ in range(20):
            with jf.phase("data"):
                batch = random.normal(size=(64, 128))
            with jf.phase("forward"):
                outputs = np.tanh(batch @ weights)
            jf.count("samples", len(batch))
            jf.count("tokens", batch.size)
time.sleep(0.05)  # So that the stretches which the manual selects are never empty.
jf.metric("accuracy", np.mean(outputs > 0))
