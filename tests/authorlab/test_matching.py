from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.pairwise import cosine_similarity

import authorlab
from authorlab.cli import main
from authorlab.tasks.matching.task import compute_pair_losses
from tests.synthetic import run_job


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 5), st.integers(0, 3))))
def test_pair_loss_equals_a_count_over_pairs(rows):
    rows += [("a", 1, 0), ("a", 2, 0)]
    pairs = [(one[1] - other[1], one[2] - other[2]) for one, other in combinations(rows, 2) if one[0] == other[0]]
    wrong = sum(abs(gap) * (0.5 if lead == 0 else gap * lead < 0) for gap, lead in pairs)
    losses = compute_pair_losses(pd.DataFrame(rows, columns=["author", "rating", "score"]))
    assert losses.mean() == pytest.approx(wrong / sum(abs(gap) for gap, _ in pairs))


def generate_reviewers():
    """Reviewer r has r + 1 papers on subject r, and rates a paper on each subject. There are no dates."""
    rng, subjects = np.random.default_rng(0), np.eye(5)
    author_rows = [(f"r{value}", None, subjects[value]) for value in range(5) for _ in range(value + 1)]
    rated = [(f"r{value}", 5 if value == other else 1, subjects[other]) for value, other in np.ndindex(5, 5)]
    frame = pd.DataFrame(author_rows + rated, columns=["author", "rating", "vector"])
    return frame.assign(vector=[vector + rng.normal(0, 0.1, 5) for vector in frame["vector"]])


@pytest.mark.parametrize("model", [[], ["model=mdgea"], ["model=kdgea"]])
def test_one_fit_and_one_predict_give_a_solvable_matrix(model):
    generate_reviewers().to_parquet("t.parquet")
    common = ["dataset.path=t.parquet", "task=matching", "encoder=precomputed", *model]
    assert run_job(*common)["metrics"]["pair_loss"] == 0
    pd.DataFrame({"id": list("edcba"), "vector": list(np.eye(5))}).to_parquet("new.parquet")
    assert main(["fit", *common, "logger=none", "output_dir=m"]) == 0
    assert main(["predict", "m", "new.parquet", "--out", "scores.csv"]) == 0
    matrix = pd.read_csv("scores.csv").pivot(index="id", columns="author", values="score")
    assert linear_sum_assignment(matrix, maximize=True)[1].tolist() == [4, 3, 2, 1, 0]
    assert np.sort(matrix.to_numpy())[:, -2].max() < 0.4  # a rated paper is not its reviewer's own


def test_the_score_is_the_mean_of_the_three_highest_cosines():
    frame = generate_reviewers()
    scores = authorlab.model("nearest", encoder="precomputed").fit(frame).predict(frame[-1:])["score"]
    author_rows = frame[frame["rating"].isna()]
    cosines = pd.Series(cosine_similarity(author_rows["vector"].tolist(), frame["vector"][-1:].tolist())[:, 0])
    np.testing.assert_allclose(
        scores, cosines.groupby(author_rows["author"]).agg(lambda value: value.nlargest(3).mean()), atol=1e-5
    )


def test_data_with_nothing_to_score_is_refused(run_failing_command):
    generate_reviewers().drop(columns="rating").to_parquet("t.parquet")
    assert "rating column" in run_failing_command(
        "run", "dataset.path=t.parquet", "task=matching", "encoder=precomputed"
    )
