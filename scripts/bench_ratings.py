"""Matrix factorisation by SGD beside Cornac's, and its memory on a large problem. Needs the `bench` extra.

python scripts/bench_ratings.py speed [MOVIELENS_DIRECTORY]
python scripts/bench_ratings.py memory
"""

import resource
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from timing import measure_min_seconds, print_comparison
lazy from cornac.data import Dataset
lazy from cornac.models import MF

from authorlab.cli import main
from authorlab.core.context import Context
from authorlab.datasets.movielens import read_movielens
from authorlab.splits.given import RatingFolds
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver
from recsys.sparse import get_row_indices

PENALTY, RATE = 0.06, 0.01
CONTEXT = Context(RatingFolds(10, 1, None, 0))


def generate_ratings(users: int, items: int, ratings: int) -> pd.DataFrame:
    """Generate five-star ratings with a long-tailed item popularity."""
    rng = np.random.default_rng(0)
    user = rng.integers(users, size=ratings, dtype=np.int32)
    item = (items * rng.random(ratings) ** 1.4).astype(np.int32)
    stars = 3.5 + rng.normal(0, 0.5, users)[user] + rng.normal(0, 0.5, items)[item] + rng.normal(0, 0.8, ratings)
    return pd.DataFrame({"author": user, "item": item, "rating": stars.round().clip(1, 5).astype(np.int8)})


def build_rating_matrix(table: pd.DataFrame) -> csr_array:
    """Return the centred ratings of `table` as a users × items matrix."""
    table = table.drop_duplicates(["author", "item"])
    ratings = table["rating"].to_numpy(np.float32)
    return csr_array(
        (ratings - ratings.mean(), [pd.factorize(table[name])[0].astype(np.int32) for name in ("author", "item")])
    )


def build_solver(folds: list[csr_array], factors: int, epochs: int, device: str = "cpu") -> SGDSolver:
    """Return a solver that trains one model per fold."""
    problems = [SGDProblem(matrix, (PENALTY,) * 4, CONTEXT) for matrix in folds]
    return SGDSolver(problems, factors, SGDSchedule(epochs, RATE, 1.0, False), device)


def run_solver(solver: SGDSolver) -> None:
    """Run all steps of `solver`."""
    for step in range(solver.step_count):
        solver.advance(step)


def compare_with_cornac(matrix: csr_array, factors: int, epochs: int) -> None:
    """Time both on one thread. Both times include the initialisation, and ours includes shuffling the ratings."""
    order = np.random.default_rng(0).permutation(matrix.nnz)
    triples = (
        get_row_indices(matrix)[order].astype(np.int64),
        matrix.indices[order].astype(np.int64),
        matrix.data[order],
    )
    users, items = ({index: index for index in range(count)} for count in matrix.shape)
    dataset = Dataset(len(users), len(items), users, items, triples)
    peer = partial(MF, k=factors, max_iter=epochs, learning_rate=RATE, lambda_reg=PENALTY, num_threads=1, seed=0)
    seconds = measure_min_seconds(lambda: run_solver(build_solver([matrix], factors, epochs)), 2)
    label = f"{factors} factors, {epochs} epochs ({matrix.nnz * epochs / seconds / 1e6:.0f} million updates a second)"
    print_comparison(label, seconds, {"Cornac": measure_min_seconds(lambda: peer().fit(dataset), 2)})


def measure_memory() -> None:
    """Print the peak memory of a run on 20 million ratings."""
    with tempfile.TemporaryDirectory() as directory:
        generate_ratings(1_000_000, 100_000, 20_000_000).to_parquet(f"{directory}/ratings.parquet")
        data = [f"dataset.path={directory}/ratings.parquet", f"output_dir={directory}/run"]
        main(["run", "model=mf", "model.epochs=5", "task.max_folds=1", "logger=none", *data])
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        measure_memory()
    else:
        ratings = build_rating_matrix(
            read_movielens(Path(sys.argv[2]))[0] if sys.argv[2:] else generate_ratings(6040, 3706, 10**6)
        )
        compare_with_cornac(ratings, 10, 100)
        compare_with_cornac(ratings, 100, 30)
