"""Time the Triton kernels on a GPU.

Usage: python scripts/bench_gpu.py IMDB62_DIRECTORY MOVIELENS_DIRECTORY
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from bench_dgea import ITERATIONS, generate_corpus
from bench_gibbs import create_chains, make_sweep_function, measure_speeds
from bench_ratings import CONTEXT, PENALTY, RATE, build_rating_matrix, build_solver, generate_ratings, run_solver
from scipy.sparse import csr_array
from timing import measure_min_seconds

from authorlab.core.corpus import Corpus
from authorlab.datasets.load import load_corpus
from authorlab.datasets.movielens import read_movielens
from authorlab.runs.planning import plan_jobs
from dgea.kalman.em import KalmanEM
from dgea.statistics import SufficientStatistics
from recsys.ratings.sgd.minibatch import MiniBatchSolver, select_batch_size
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule
from recsys.sparse import get_row_indices

TOPIC_COUNTS = ((50, 150), (64, 960))  # document topics and author topics


def measure_kalman(data: Corpus, device: str, iterations: int = ITERATIONS) -> None:
    """Print the time of K-DGEA's EM iterations."""
    solver = KalmanEM(SufficientStatistics.from_corpus(data), 1e-4, iterations, 0, device)
    seconds = measure_min_seconds(partial(solver.run_iterations, iterations))
    print(f"{iterations} EM iterations: {1000 * seconds:.1f} ms")


def measure_gibbs(
    data: Corpus, device: str, topic_counts: Sequence[tuple[int, int]] = TOPIC_COUNTS, sweeps: int = 40
) -> None:
    """Print the throughput of four DADT chains, and of one LDA chain on a long text per author."""
    cases = {
        f"DADT, 4 chains, {doc_topics}+{author_topics} topics": (
            f"model=dadt model.chains=4 model.doc_topics={doc_topics} model.author_topics={author_topics}"
        )
        for doc_topics, author_topics in topic_counts
    }
    topic_count = sum(topic_counts[0])
    cases[f"LDA, 1 chain, {topic_count} topics, {len(data.authors)} long texts"] = (
        f"model=lda model.chains=1 model.doc_topics={topic_count} model.per_author=true"
    )
    for name, overrides in cases.items():
        chains = create_chains(data, device, *overrides.split())
        speed = measure_speeds({name: make_sweep_function(chains, torch.cuda.synchronize)}, sweeps)[name]
        print(f"{name}: {speed / 1000:.2f} billion tokens a second")


def measure_sgd(ratings: csr_array, device: str, fold_count: int = 50, epochs: int = 100) -> None:
    """Print the throughput of SGD on `fold_count` random 90% samples of `ratings`, trained together."""
    rng = np.random.default_rng(0)
    users = get_row_indices(ratings)
    masks = (rng.random(ratings.nnz) < 0.9 for _ in range(fold_count))
    folds = [csr_array((ratings.data[mask], (users[mask], ratings.indices[mask])), ratings.shape) for mask in masks]
    seconds = measure_min_seconds(partial(run_solver, build_solver(folds, 10, epochs, device)))
    update_count = sum(fold.nnz for fold in folds) * epochs
    print(f"SGD, {fold_count} folds, 10 factors: {update_count / seconds / 1e9:.2f} billion updates a second")


def measure_minibatch_sgd(ratings: csr_array, device: str, factors: int, epochs: int = 500) -> None:
    """Print the throughput of one model in mini-batches, without its setup."""
    schedule = SGDSchedule(epochs, RATE, 1.0, False)
    batch_size = select_batch_size(ratings, factors, schedule)
    solver = MiniBatchSolver(SGDProblem(ratings, (PENALTY,) * 4, CONTEXT), factors, schedule, batch_size, device)
    speed = ratings.nnz * epochs / measure_min_seconds(partial(run_solver, solver)) / 1e9
    print(f"SGD, {ratings.nnz:,} ratings in batches of {batch_size:,}, {factors} factors: {speed:.2f} billion a second")


def main(imdb62_directory: str | Path, movielens_directory: str | Path) -> None:
    """Time each kernel on its benchmark data."""
    print(torch.cuda.get_device_name())
    measure_kalman(generate_corpus(), "cuda")
    (job,) = plan_jobs(["dataset=imdb62", f"dataset.path={imdb62_directory}"], evaluates=False)
    measure_gibbs(load_corpus(job.config["dataset"]), "cuda")
    ratings = build_rating_matrix(read_movielens(Path(movielens_directory))[0])
    measure_sgd(ratings, "cuda")
    measure_sgd(ratings, "cuda", fold_count=1, epochs=10)
    large_ratings = build_rating_matrix(generate_ratings(140_000, 27_000, 20_000_000))
    for factors in (10, 100):
        measure_minibatch_sgd(ratings, "cuda", factors)
        measure_minibatch_sgd(large_ratings, "cuda", factors, epochs=20)


if __name__ == "__main__":
    main(*sys.argv[1:])
