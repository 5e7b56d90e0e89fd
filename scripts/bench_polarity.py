"""A GivenX polarity experiment beside the scikit-learn loop that does the same. Needs IMDb62.

    python scripts/bench_polarity.py IMDB62_DIRECTORY [USERS]

Both sides go from texts in memory to the RMSE of MIMU-TUI (mean deviation) at Given100, over ten folds of users.
"""

import sys
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVR
from timing import print_comparison

from authorlab.config.instantiation import instantiate
from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.evaluate import fit_folds
from authorlab.runs.planning import plan_jobs

SETTINGS = ["dataset=imdb62", "model=mimu", "model.variant=tui_mean_deviation", "model.fallback=wna", "task.given=100"]
PEER_FOLDS = 2  # of the loop with scikit-learn's default cost, whose time is scaled up to ten


def run_authorlab(config: dict[str, Any], data: Corpus) -> float:
    """Fit and evaluate every fold from an empty cache, and return the mean RMSE."""
    data.source.cache.clear()
    task = instantiate(config["task"], "task")
    folds = fit_folds(Pipeline(config), task.split(data), build_context(config))
    errors = [next(iter(task.evaluate(pipeline, fold).values())).metrics["rmse"] for fold, pipeline in folds]
    return float(np.mean(errors))


def run_sklearn_fold(
    presence: csr_matrix, data: Corpus, train: np.ndarray, test: np.ndarray, cost: float | None
) -> float:
    """Return one fold's RMSE with a `LinearSVR` per user. With `cost=None` it solves the same problem as ours."""
    user = data.link_authors
    ratings = data.rows["rating"].to_numpy()
    tested, inferred, means = presence[test], [], []
    for user_index in range(len(data.authors)):
        user_rows = train[user[train] == user_index]
        texts = presence[user_rows]
        mean = ratings[user_rows].mean()
        matched = {"C": 4 * 2.25 * len(user_rows) / texts.sum(), "epsilon": 0.225, "tol": 0.01}
        svr = LinearSVR(random_state=0, **({"C": cost} if cost else matched)).fit(texts, ratings[user_rows] - mean)
        inferred.append(svr.predict(tested))
        means.append(mean)
    shifts = np.transpose(inferred)
    author_shift = shifts[np.arange(len(test)), user[test]]
    predicted = np.array(means)[user[test]] + author_shift + (shifts.sum(axis=1) - author_shift) / (len(means) - 1)
    return float(np.sqrt(np.mean((predicted.clip(1, 10) - ratings[test]) ** 2)))


def main(directory: str, users: str = "62") -> None:
    """Time both implementations on the `users` most prolific users."""
    config = plan_jobs([*SETTINGS, f"dataset.path={directory}", f"dataset.top_authors={users}"])[0].config
    data = load_corpus(config["dataset"], config["task"]["columns"])
    run_authorlab(config, data.take(data.link_authors < 2))  # compiles
    start = time.perf_counter()
    error = run_authorlab(config, data)
    seconds = time.perf_counter() - start

    folds = [(fold.train.rows.index, fold.test.rows.index) for fold in instantiate(config["task"], "task").split(data)]
    start = time.perf_counter()
    presence = CountVectorizer(binary=True, token_pattern=r"\w+(?:['\-]\w+)*|[^\w\s]").fit_transform(data.rows["text"])
    counting = time.perf_counter() - start
    peers = {}
    for name, cost, timed_folds in [("the same cost", None, folds), ("its default cost", 1.0, folds[:PEER_FOLDS])]:
        start = time.perf_counter()
        errors = [
            run_sklearn_fold(presence, data, np.asarray(train), np.asarray(test), cost) for train, test in timed_folds
        ]
        label = f"LinearSVR with {name} (RMSE {np.mean(errors):.3f} over {len(timed_folds)} folds)"
        peers[label] = counting + (time.perf_counter() - start) * len(folds) / len(timed_folds)
    print_comparison(f"{len(data.authors)} users, Given100 (RMSE {error:.3f})", seconds, peers)


if __name__ == "__main__":
    main(*sys.argv[1:])
