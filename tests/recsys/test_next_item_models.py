"""`itemknn`, `sasrec` and the next-item features of `recommender`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

import authorlab
from authorlab.cli import main
from authorlab.core.training.config import TrainingConfig
from authorlab.utils.errors import UserError
from recsys.ranking.neighbors import compute_cosine_neighbors
from recsys.sequential.config import NetworkConfig, OptimizationConfig
from recsys.sequential.network import apply_dropout
from recsys.sequential.regression import fit_next_item_regression
from recsys.sequential.training import SASRecModule
from tests.recsys.synthetic import generate_clicks, generate_walks

WALKS = generate_walks()
CLICKS, ITEMS, _ = generate_clicks()
SMALL_SASREC = ("model.network.dimensions=16", "model.network.max_length=8", "model.optimization.epochs=6")
FAST_SASREC = (*SMALL_SASREC, "model.optimization.learning_rate=0.02")
MODELS = {
    "itemknn": ("itemknn", "task.holdout=leave_last_out"),
    "recommender": ("recommender",),
    "full softmax": ("sasrec", *FAST_SASREC, "model.optimization.negatives=null"),
    "sampled softmax": ("sasrec", *FAST_SASREC, "model.optimization.negatives=16"),
    "combined": ("recommender", "model.sasrec=true", *FAST_SASREC),
}


@cache
def get_model(name):
    return authorlab.model(*MODELS[name]).fit(WALKS)


def generate_sequences(user_count=30, item_count=12):
    """Return random sequences without repeats, and their interaction matrix."""
    rng = np.random.default_rng(0)
    sequences = [rng.permutation(item_count)[: rng.integers(1, 9)] for _ in range(user_count)]
    ranks = np.zeros((user_count, item_count), np.float32)
    for row, sequence in zip(ranks, sequences):
        row[sequence] = np.arange(len(sequence), 0, -1)
    return sequences, csr_array(ranks)


@pytest.mark.parametrize("name", MODELS)
def test_a_new_users_last_item_decides_the_next_before_and_after_saving(name):
    history = pd.DataFrame({"user": list("aaaabbbb"), "item": ["i04", "i05", "i20", "i21", "i20", "i21", "i04", "i05"]})
    users = ["a", "b", "u000", "nobody"]
    lists = get_model(name).predict(users, top=3, history=history)
    assert "i22" in lists["item"][:2].tolist() and "i06" in lists["item"][3:5].tolist() and len(lists) == 12
    timed_history = history.assign(time=1_700_000_000 + history.index)[::-1]
    pd.testing.assert_frame_equal(get_model(name).predict(users, top=3, history=timed_history), lists)
    get_model(name).save("saved")
    pd.testing.assert_frame_equal(authorlab.load("saved").predict(users, top=3, history=history), lists)


@pytest.mark.parametrize("name", ["full softmax", "combined"])
def test_given_items_are_ranked_with_a_new_one_last(name):
    history = pd.DataFrame({"user": "a", "item": ["i03", "i04"]})
    items = pd.DataFrame({"item": ["i30", "i05", "i04"] + ["new"] * (name != "combined")})
    lists = get_model(name).predict(["a"], top=9, history=history, items=items)
    assert lists["item"].tolist() == ["i05", "i30", "new"][: len(items) - 1]


def test_a_history_alone_is_enough_input_and_the_report_opens_with_lists():
    get_model("recommender").save("saved")
    pd.DataFrame({"user": "a", "item": ["i03", "i04"]}).to_csv("history.csv", index=False)
    main(["predict", "saved", "--history", "history.csv", "--top", "1", "--out", "next.csv"])
    assert pd.read_csv("next.csv")[["author", "item"]].to_numpy().tolist() == [["a", "i05"]]
    report = authorlab.report("saved")
    assert report.tables[0].title == "Example lists" and "authors" not in str(report)
    assert report.answer.startswith("For user u")


def test_recommender_ignores_an_order_that_predicts_nothing():
    assert not authorlab.model("recommender").fit(CLICKS).pipeline.model.uses_order


def test_cosine_neighbors_equal_scikit_learns():
    _, interactions = generate_sequences()
    expected = cosine_similarity((interactions > 0).T) * (1 - np.eye(12))
    assert compute_cosine_neighbors(interactions, 12, 0).toarray() == pytest.approx(expected, abs=1e-6)


def test_the_regression_equals_scikit_learns():
    sequences, interactions = generate_sequences()
    decay = np.exp(-1 / 2)
    one_hot = np.eye(12)[:, :10]
    steps = [(sequence, step) for sequence in sequences for step in range(1, len(sequence))]
    inputs = [decay ** np.arange(step)[::-1] @ one_hot[sequence[:step]] for sequence, step in steps]
    targets = [one_hot[sequence[step]] for sequence, step in steps]
    expected = Ridge(3 / (1 - decay**2), fit_intercept=False).fit(inputs, targets).coef_.T
    actual = fit_next_item_regression(interactions, 10, 2.0, 3.0, np.random.default_rng(0))
    assert actual == pytest.approx(expected, abs=1e-5)


def test_the_packed_loss_and_gradient_equal_those_of_each_prefix():
    sequences, interactions = generate_sequences(user_count=5)
    steps = [(sequence, step) for sequence in sequences for step in range(1, len(sequence))]
    network = NetworkConfig(dimensions=8, max_length=len(steps), dropout=0, initial_std=0.5)
    module = SASRecModule(interactions, network, OptimizationConfig(validation_users=0), TrainingConfig())
    transformer = module.transformer
    losses = []
    for sequence, step in steps:
        prefix = torch.tensor(sequence[None, :step])
        logits = transformer.item_embeddings @ transformer(prefix, prefix * 0)[0, -1] + transformer.item_biases
        losses.append(-logits.index_fill(0, prefix[0], -torch.inf).log_softmax(0)[sequence[step]])
    (batch,) = module.batches(0)
    actual, expected = module.training_step(batch, 0), torch.stack(losses).mean()
    torch.testing.assert_close(actual, expected)
    parameters = list(transformer.parameters())
    torch.testing.assert_close(torch.autograd.grad(actual, parameters), torch.autograd.grad(expected, parameters))


def test_dropout_has_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    values = apply_dropout(torch.ones(100_001), 0.25)
    assert ((values == 0).float().mean().item(), values.mean().item()) == pytest.approx((0.25, 1), abs=0.01)


@pytest.mark.parametrize("encoder", ["lsa", "word_ngrams"])
def test_item_embeddings_start_from_their_text(encoder):
    ITEMS.to_csv("items.csv", index=False)
    overrides = (f"encoder={encoder}", *SMALL_SASREC, "trainer.max_epochs=1", "model.optimization.learning_rate=1e-6")
    authorlab.model("sasrec", *overrides).fit(CLICKS, items_path="items.csv").save("saved")
    model = authorlab.load("saved")
    table = model.export("items")
    similarities = cosine_similarity(table.filter(like="vector_"))
    groups = table["item"].str[0].to_numpy(str)
    is_same_group = groups[:, None] == groups
    assert similarities[is_same_group].mean() > similarities[~is_same_group].mean() + 0.3
    assert len(model.predict(["u0"], top=2)) == 2


def test_sasrec_rejects_data_without_an_order_or_text():
    with pytest.raises(UserError, match=r"task\.tie_order=file"):
        authorlab.model("sasrec").fit(WALKS.drop(columns="time"))
    with pytest.raises(UserError, match=r"dataset\.items_path"):
        authorlab.model("sasrec", "encoder=lsa").fit(WALKS)
