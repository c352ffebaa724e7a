"""Embeds sentences with MiniLM on the workers of Dask's distributed scheduler.

    python examples/embed_with_dask.py sentences.txt embeddings.npy
    python examples/embed_with_dask.py sentences.txt embeddings.npy --scheduler tcp://HOST:8786

The session travels as a pickle, so the workers need Jouleflow, but not the model's files.
"""

import argparse
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from embed_sentences import build

import jouleflow as jf

SENTENCES_PER_TASK = 32


def embed(sentences: list[str], session: jf.Session) -> np.ndarray:
    return session.run({"sentences": sentences})["embeddings"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Embed each line of a file.")
    parser.add_argument("sentences", type=Path)
    parser.add_argument("embeddings", type=Path)
    parser.add_argument("--scheduler", help="its address; by default, two workers start here")
    arguments = parser.parse_args()
    lines = arguments.sentences.read_text(encoding="utf-8").splitlines()
    tasks = [lines[i : i + SENTENCES_PER_TASK] for i in range(0, len(lines), SENTENCES_PER_TASK)]
    cluster = arguments.scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None
    )
    with Client(cluster) as client:
        # Each worker then unpickles the session once, and not for every task.
        session = client.scatter(jf.Session(build(), threads=1), broadcast=True, hash=False)
        parts = client.gather(client.map(embed, tasks, session=session))
    np.save(arguments.embeddings, np.concatenate(parts))


if __name__ == "__main__":
    main()
