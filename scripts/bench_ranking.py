"""Ranking and rating models beside irspack's and myFM's, in CPU seconds. Needs the `bench` extra.

OMP_NUM_THREADS=1 python scripts/bench_ranking.py ease MOVIELENS_DIRECTORY
OMP_NUM_THREADS=1 python scripts/bench_ranking.py myfm MOVIELENS_DIRECTORY
OMP_NUM_THREADS=1 python scripts/bench_ranking.py large [FRACTION_OF_THE_SIZE]
OMP_NUM_THREADS=1 python scripts/bench_ranking.py ordered
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, csr_matrix, eye_array, hstack
from timing import print_comparison
lazy import irspack
lazy import myfm

from authorlab.config.instantiation import instantiate
from authorlab.core.capabilities import TopItems
from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs
from authorlab.splits.given import get_user_indices

TESTED_USERS = 5000
IALS = [(32, 6), (64, 4)]  # factors and epochs
# The best of a grid at a tenth of the size. The first is the total weight of a user's unobserved items.
IALS_NEGATIVE_WEIGHT, IALS_PENALTY = 500, 0.01


class Job:
    """The first fold of a run."""

    def __init__(self, *overrides: str) -> None:
        self.config = plan_jobs(list(overrides), evaluates=True)[0].config
        self.task = instantiate(self.config["task"], "task")
        data = load_corpus(self.config["dataset"], self.config["task"]["columns"])
        self.users, self.fold = data.authors, next(self.task.split(data))

    def fit(self) -> Pipeline:
        """Fit the pipeline to the training part."""
        return Pipeline(self.config).fit(self.fold.train, build_context(self.config))

    def get_pair_indices(self, part: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Return the user and the item index of each row of `part`."""
        return self.users.get_indexer(part.authors)[get_user_indices(part)], part.rows["item"].cat.codes.to_numpy()

    def build_matrix(self, part: Corpus) -> csr_matrix:
        """Return the users × items matrix of `part`."""
        shape = (len(self.users), len(part.rows["item"].cat.categories))
        return csr_matrix((np.ones(len(part), np.float32), self.get_pair_indices(part)), shape)


def time_call(function: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """Return the result of `function`, and its least CPU time over `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return result, min(times)


def recommend_with_irspack(model: Any, users: int) -> list[Any]:
    """Return the top ten unseen items of the first `users` users."""
    retrieve = partial(irspack.utils.id_mapping.retrieve_recommend_from_score, allowed_item_indices=[], cutoff=10)
    blocks = ((first, min(first + 256, users)) for first in range(0, users, 256))
    return [retrieve(model.get_score_remove_seen_block(*block), n_threads=1) for block in blocks]


def benchmark_ease(directory: str) -> None:
    """Time fitting and the top ten of all users, beside irspack."""
    job = Job(
        "dataset=movielens",
        f"dataset.path={directory}",
        "model=ease",
        "model.penalty=500",
        "task.liked=4",
        "task.core=10",
    )
    matrix = job.build_matrix(job.fold.train)
    matrix = matrix[matrix.getnnz(axis=1) > 0][:, matrix.getnnz(axis=0) > 0]
    seconds = time_call(lambda: job.fit().call(TopItems.top_items, job.fold.train, 10), 5)[1]
    peer_seconds = time_call(
        lambda: recommend_with_irspack(irspack.DenseSLIMRecommender(matrix, 500).learn(), matrix.shape[0]), 5
    )[1]
    print_comparison("EASE", seconds, {"irspack": peer_seconds})


def benchmark_bayes_mfua(directory: str) -> None:
    """Compare with myFM at rank 20, which gets a user's items and an item's users as features."""
    job = Job("dataset=movielens", f"dataset.path={directory}", "model=bayes_mfua")
    job.fit()  # which imports and compiles
    (evaluation,), seconds = time_call(lambda: job.task.evaluate(job.fit(), job.fold).values())
    print(f"bayes_mfua: RMSE {evaluation.metrics['rmse']:.4f}")
    rated = csr_array(job.build_matrix(job.fold.train))
    sides = [
        csr_matrix(
            hstack([eye_array(matrix.shape[0]), matrix * matrix.sum(axis=1).clip(1)[:, None] ** -0.5]), dtype=float
        )
        for matrix in (rated, rated.T.tocsr())
    ]
    train, test = (
        [myfm.RelationBlock(numbers, side) for numbers, side in zip(job.get_pair_indices(part), sides)]
        for part in (job.fold.train, job.fold.test)
    )

    def predict() -> np.ndarray:
        model = myfm.MyFMRegressor(rank=20)
        groups = [*rated.shape, *rated.shape[::-1]]
        model.fit(None, job.fold.train.rows["rating"].to_numpy(float), train, n_iter=100, group_shapes=groups)
        return model.predict(None, test)

    predicted, peer_seconds = time_call(predict)
    print(f"myFM: RMSE {np.sqrt(np.mean((predicted.clip(1, 5) - job.fold.test.rows['rating']) ** 2)):.4f}")
    print_comparison("Fitting and predicting", seconds, {"myFM": peer_seconds})


def generate_interactions(users: int, items: int, rows: int) -> pd.DataFrame:
    """Generate users who each mix two of 2,000 clusters. A cluster is a softmax over item factors and popularity."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((items, 16), np.float32)
    log_popularity = -0.8 * np.log(rng.permutation(items) + 10)
    activity = rng.lognormal(0, 0.7, users)
    user = np.repeat(np.arange(users, dtype=np.int32), rng.poisson(activity * 1.3 * rows / activity.sum()))
    clusters = rng.integers(2000, size=(users, 2), dtype=np.int16)[user, rng.integers(2, size=len(user), dtype=np.int8)]
    item = np.empty(len(user), np.int32)
    for cluster_rows in np.split(np.argsort(clusters, kind="stable"), np.bincount(clusters).cumsum()[:-1]):
        probabilities = np.exp(log_popularity + factors @ rng.standard_normal(16, np.float32) * 0.5).cumsum()
        item[cluster_rows] = np.searchsorted(probabilities, rng.random(len(cluster_rows)) * probabilities[-1])
    pairs = np.unique(user * np.int64(items) + item)
    user, item = np.divmod(rng.permutation(pairs)[:rows], items)
    return pd.DataFrame({"user": user.astype(np.int32), "item": item.astype(np.int32)})


def benchmark_large(fraction: float = 1) -> None:
    """Time fitting on generated data, and report the nDCG@10 of a sample of users, beside iALS."""
    with tempfile.TemporaryDirectory() as directory:
        generate_interactions(*(int(fraction * size) for size in (1e6, 1e5, 2e7))).to_parquet(
            f"{directory}/rows.parquet"
        )
        job = Job(f"dataset.path={directory}/rows.parquet", "model=recommender")
        generate_interactions(2000, 500, 30_000).to_parquet(f"{directory}/few.parquet")
        Job(f"dataset.path={directory}/few.parquet", "model=recommender").fit()  # which imports and compiles
    pipeline, seconds = time_call(job.fit)
    print(f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")
    query = job.fold.test.by(job.users[:TESTED_USERS])
    lists, listing = time_call(lambda: pipeline.call(TopItems.top_items, query, 10), 2)
    truth = job.build_matrix(job.fold.test)[:TESTED_USERS]
    known = job.build_matrix(job.fold.train)
    item = job.fold.test.rows["item"].cat.categories.get_indexer(lists["item"])
    user = job.users.get_indexer(lists["author"])
    gain = (csr_array(truth)[user, item] / np.log2(lists["rank"] + 1)).groupby(user).sum()
    best = (1 / np.log2(np.arange(2, 12))).cumsum()[truth.getnnz(axis=1)[gain.index].clip(max=10) - 1]
    print(f"recommender: nDCG@10 {(gain / best).mean():.4f}, fit {seconds:.1f} s, lists {listing:.2f} s", flush=True)
    evaluator = irspack.Evaluator(truth, cutoff=10, n_threads=1)
    for factors, epochs in IALS:
        peer = irspack.IALSRecommender(
            known, factors, IALS_NEGATIVE_WEIGHT / known.shape[1], IALS_PENALTY, train_epochs=epochs, n_threads=1
        )
        peer_seconds = time_call(peer.learn)[1]
        scores, listing = time_call(partial(evaluator.get_score, peer))
        label = f"iALS, {factors} factors, {epochs} epochs"
        print(f"\n{label}: nDCG@10 {scores['ndcg']:.4f}, fit {peer_seconds:.1f} s, lists {listing:.2f} s", flush=True)


def benchmark_ordered() -> None:
    """Print the time and peak memory of a next-item fit at full size, on histories that follow the item ids."""
    with tempfile.TemporaryDirectory() as directory:
        rows = generate_interactions(1_000_000, 100_000, 20_000_000)
        rows.assign(time=1_500_000_000 + rows["item"]).to_parquet(f"{directory}/rows.parquet")
        del rows
        job = Job(f"dataset.path={directory}/rows.parquet", "model=recommender", "task.holdout=leave_last_out")
    pipeline, seconds = time_call(job.fit)
    pipeline.call(TopItems.top_items, job.fold.test.by(job.users[:TESTED_USERS]), 10)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    model: Any = pipeline.model
    print(f"Next-item features: {model.uses_order}; fit {seconds:.1f} s; peak memory {gigabytes:.1f} GiB")


if __name__ == "__main__":
    if sys.argv[1] == "large":
        benchmark_large(*map(float, sys.argv[2:]))
    elif sys.argv[1] == "ordered":
        benchmark_ordered()
    else:
        {"ease": benchmark_ease, "myfm": benchmark_bayes_mfua}[sys.argv[1]](sys.argv[2])
