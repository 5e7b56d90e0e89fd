import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import authorlab
from authorlab.core.training.config import TrainingConfig
from authorlab.utils.devices import to_numpy
from authorlab.utils.errors import DivergedError
from recsys.ratings.sgd.minibatch import MiniBatchSolver, select_batch_size
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule

PENALTIES = (0.06, 0.2, 0.01, 0.3)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "cpu":
        return "cpu"
    return {"cpu": "cpu:0", "cuda": "cuda"}[request.getfixturevalue("triton_device")]


def generate_problem(user_count=30, item_count=9):
    rng = np.random.default_rng(0)
    shape = (user_count, item_count)
    ratings = csr_array(rng.normal(size=shape) * (rng.random(shape) < 0.6), dtype=np.float32)
    return SGDProblem(ratings, PENALTIES, TrainingConfig())


def run_reference(batches, user_vectors, item_vectors, rates):
    """Train rows of (bias, factors) in place, and return the last epoch's RMSE."""
    for rate in rates:
        epoch_errors = []
        for users, items, targets in batches:
            x, y = user_vectors[users], item_vectors[items]
            errors = targets - x[:, 0] - y[:, 0] - (x[:, 1:] * y[:, 1:]).sum(axis=1)
            epoch_errors += list(errors)
            for side, (vectors, rows, partners) in enumerate([(user_vectors, users, y), (item_vectors, items, x)]):
                gradients = errors[:, None] * np.column_stack([np.ones(len(rows)), partners[:, 1:]])
                penalty = np.array([PENALTIES[2 + side]] + [PENALTIES[side]] * (vectors.shape[1] - 1))
                for row in set(rows):
                    step = 1 - np.exp(-rate * np.sum(rows == row))
                    vectors[row] += step * (gradients[rows == row].mean(axis=0) - penalty * vectors[row])
    return np.sqrt(np.mean(np.square(epoch_errors)))


@pytest.mark.parametrize(("factors", "rate"), [(0, 0.05), (10, 0.002), (40, 0.01)])
def test_kernel_matches_the_reference(device, factors, rate):
    problem = generate_problem()
    solver = MiniBatchSolver(problem, factors, SGDSchedule(3, rate, 0.9, False, 0.3), 70, device)
    columns = [to_numpy(array) for array in (solver.user_indices, solver.item_indices, solver.targets)]
    np.testing.assert_array_equal(csr_array((columns[2], columns[:2])).toarray(), problem.ratings.toarray())
    batches = list(zip(*(np.split(column, solver.batches.rating_offsets[1:-1]) for column in columns)))
    assert len(batches) == 3 and max(len(users) for users, _, _ in batches) <= 70
    expected = [vectors.astype(float) for vectors in solver.get_vectors(0)]
    expected_rmse = run_reference(batches, *expected, solver.schedule.rates)
    assert solver.advance(0)["training_rmse"] == pytest.approx(expected_rmse, rel=1e-4)
    for actual, reference in zip(solver.get_vectors(0), expected):
        np.testing.assert_allclose(actual, reference, atol=1e-5)


def test_kernel_repeats_its_result_exactly(device):
    schedule = SGDSchedule(3, 0.05, 1.0, False)
    solvers = [MiniBatchSolver(generate_problem(), 10, schedule, 200, device) for _ in range(2)]
    for solver in solvers:
        solver.advance(0)
    np.testing.assert_array_equal(*(to_numpy(solver.parameters) for solver in solvers))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_kernel_reports_divergence(device):
    with pytest.raises(DivergedError, match="learning_rate"):
        MiniBatchSolver(generate_problem(), 40, SGDSchedule(8, 5.0, 1.0, True), 200, device).advance(0)


def test_batches_shrink_where_they_would_differ_from_the_serial_order():
    def select(user_count, item_count, *, uniform_start=False):
        ratings = csr_array(np.ones((user_count, item_count), np.float32))
        return select_batch_size(ratings, 10, SGDSchedule(1, 0.01, 1.0, uniform_start))

    assert select(1000, 1000) == pytest.approx(50 * 1000, abs=1)  # 50 ratings per row, at a rate of 0.01
    assert select(1000, 1000, uniform_start=True) == pytest.approx(15 * 1000, abs=1)
    assert select(10_000, 100) == select(200, 200) == 1


def test_a_run_with_mini_batches_scores_as_the_serial_order_does():
    rng = np.random.default_rng(0)
    ratings = 3 + rng.normal(0, 0.7, (200, 2)) @ rng.normal(size=(2, 60)) + rng.normal(0, 0.3, (200, 60))
    users, items = np.nonzero(rng.random(ratings.shape) < 0.7)
    table = pd.DataFrame({"author": users, "item": items, "rating": ratings[users, items]})
    overrides = ["model=mf", "model.epochs=300", "task.max_folds=2", "trainer.accelerator=cpu", "logger=none"]
    serial, batched = (authorlab.run(table, *overrides, f"model.batch_size={size}")[0] for size in ("null", 1000))
    assert 0 < abs(batched.metrics["rmse"].mean() - serial.metrics["rmse"].mean()) < 0.005
