"""The recommenders on users × items matrices."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import coo_array

import authorlab
from authorlab.cli import main
from recsys import EASE, MF, SASRec

RNG = np.random.default_rng(0)
RATINGS = RNG.integers(1, 6, (24, 15)) * (RNG.random((24, 15)) < 0.5)
RATINGS[5] = RATINGS[:, 7] = 0  # a user and an item without interactions
USERS, ITEMS = np.indices(RATINGS.shape).reshape(2, -1)
SMALL_SASREC = {"network": {"dimensions": 8}, "optimization": {"epochs": 1}}


@pytest.mark.parametrize(
    ("estimator", "column", "overrides"),
    [
        (MF(epochs=5, seed=3), "rating", ["model.epochs=5"]),
        (EASE(seed=3), "rating", []),
        (SASRec(seed=3, **SMALL_SASREC), "time", ["model.network.dimensions=8", "model.optimization.epochs=1"]),
    ],
)
def test_result_equals_cli(estimator, column, overrides):
    entries = coo_array(RATINGS)
    if column == "time":
        entries.data += 2000
    pd.DataFrame({"user": entries.row, "item": entries.col, column: entries.data}).to_csv("rows.csv", index=False)
    arguments = ["dataset.path=rows.csv", f"model={estimator.MODEL}", "seed=3", "output_dir=run", "logger=none"]
    assert main(["fit", *arguments, *overrides]) == 0
    expected = authorlab.load("run").predict(["2", "3"], "items", top=3)
    expected_items = expected["item"].astype(int).to_numpy()

    estimator.fit(entries)
    assert estimator.recommend([2, 3, 2], 3).ravel().tolist() == [*expected_items, *expected_items[:3]]
    expected_scores = expected["predicted" if isinstance(estimator, MF) else "score"]
    np.testing.assert_allclose(estimator.predict([2] * 3 + [3] * 3, expected_items), expected_scores, atol=1e-5)
    assert 7 not in estimator.recommend([5], 15)


def test_mf_attributes_reproduce_predictions():
    model = MF(epochs=20).fit(torch.tensor(2 * RATINGS))
    biases = model.global_mean_ + model.user_biases_[:, None] + model.item_biases_
    expected = (biases + model.user_factors_ @ model.item_factors_.T).clip(2, 10)
    np.testing.assert_allclose(model.predict(USERS, ITEMS), expected.ravel(), atol=1e-5)


def test_ease_matches_closed_form():
    model = EASE(penalty=3).fit(RATINGS)
    interactions = (RATINGS > 0).astype(float)
    inverse = np.linalg.inv(interactions.T @ interactions + 3 * np.eye(15))
    weights = np.eye(15) - inverse / inverse.diagonal()
    np.testing.assert_allclose(model.weights_, weights, atol=1e-5)
    np.testing.assert_allclose(model.predict(USERS, ITEMS), (interactions @ weights).ravel(), atol=1e-5)


def test_sasrec_ignores_padding():
    ragged = SASRec(**SMALL_SASREC).fit([[0, 1, 2], [2, 3]])
    padded = SASRec(**SMALL_SASREC).fit(torch.tensor([[0, 1, 2], [-1, 2, 3]]))
    assert ragged.item_embeddings_.shape == (4, 8)
    np.testing.assert_array_equal(ragged.item_embeddings_, padded.item_embeddings_)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict([24], [0]), "user_indices contains 24"),
        (lambda model: model.predict([0], [-1]), "item_indices contains -1"),
        (lambda model: model.predict([0], [0, 1]), "item_indices must have shape"),
        (lambda model: model.recommend([0.5]), "user_indices must be integers"),
        (lambda model: model.recommend([0], 0), "k=0"),
        (lambda model: model.fit(RATINGS * np.nan), "X contains NaN"),
        (lambda model: model.fit(-RATINGS), "X must be non-negative"),
        (lambda model: model.fit(0 * RATINGS), "X has no interaction"),
    ],
)
def test_invalid_input_is_named(call, message):
    model = EASE(penalty=1).fit(RATINGS)
    with pytest.raises(ValueError, match=message):
        call(model)
