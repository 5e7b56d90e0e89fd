"""The CPU time that `sasrec` takes to reach the nDCG@10 of RecTools' SASRec, on each MovieLens user's last item.

Usage: OMP_NUM_THREADS=1 python scripts/bench_sasrec.py MOVIELENS_DIRECTORY RECTOOLS_PYTHON [PEER_CPU_SECONDS]

RecTools has no build for this Python, so RECTOOLS_PYTHON is the interpreter of an environment that has it.
"""

import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from authorlab.datasets.movielens import read_movielens
from recsys import SASRec

PEER_SCRIPT = Path(__file__).with_name("train_rectools_sasrec.py")


def split_last_items(directory: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the earlier rows and the last row of each user, with ties in file order and with integer ids."""
    table = read_movielens(directory)[0].sort_values("time", kind="stable")
    rows = pd.DataFrame({"user": pd.factorize(table["author"])[0], "item": pd.factorize(table["item"])[0]})
    is_earlier = rows["user"].duplicated(keep="last")
    return rows[is_earlier], rows[~is_earlier]


def compute_ndcg(lists: pd.DataFrame, test: pd.DataFrame) -> float:
    """Return the nDCG of `lists` (user, item, rank), for one relevant item per user."""
    ranks = lists.merge(test, on=["user", "item"])["rank"]
    return float((1 / np.log2(1 + ranks)).sum() / len(test))


def measure_peer(train: pd.DataFrame, test: pd.DataFrame, python: str, max_seconds: str) -> pd.Series:
    """Return RecTools' nDCG@10 after each epoch, indexed by the CPU seconds of training."""
    with TemporaryDirectory() as directory:
        train.to_csv(Path(directory) / "train.csv", index=False)
        subprocess.run([python, PEER_SCRIPT, directory, max_seconds], check=True, stdout=subprocess.DEVNULL)
        paths = {int(path.stem.removeprefix("lists-")): path for path in Path(directory).glob("lists-*.csv")}
        return pd.Series({seconds: compute_ndcg(pd.read_csv(path), test) for seconds, path in sorted(paths.items())})


def measure_sasrec(train: pd.DataFrame, test: pd.DataFrame, epochs: int) -> tuple[float, float]:
    """Return the nDCG@10 of `sasrec` after `epochs`, and the CPU seconds of its fit."""
    sequences = [items.to_numpy() for _, items in train.groupby("user")["item"]]
    model = SASRec(optimization={"epochs": epochs, "validation_users": 0}, device="cpu")
    start = time.process_time()
    model.fit(sequences)
    seconds = time.process_time() - start
    top_items = model.recommend(np.arange(len(sequences)))
    users, ranks = np.indices(top_items.shape).reshape(2, -1)
    return compute_ndcg(pd.DataFrame({"user": users, "item": top_items.ravel(), "rank": ranks + 1}), test), seconds


def main(directory: str, python: str, peer_seconds: str = "330") -> None:
    """Print RecTools' learning curve, then double the epochs of `sasrec` until it passes that curve's maximum."""
    train, test = split_last_items(Path(directory))
    peer_curve = measure_peer(train, test, python, peer_seconds)
    for seconds, ndcg in peer_curve.items():
        print(f"RecTools: nDCG@10 {ndcg:.4f} after {seconds} s", flush=True)
    for doubling_count in count():
        epochs = 2**doubling_count
        ndcg, seconds = measure_sasrec(train, test, epochs)
        print(f"sasrec, {epochs} epochs: nDCG@10 {ndcg:.4f} after {seconds:.0f} s", flush=True)
        if ndcg >= peer_curve.max() or seconds > float(peer_seconds):
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
