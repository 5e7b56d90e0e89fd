"""R-DGEA under the contrastive loss."""

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score
from torch.utils.data import DataLoader, StackDataset, TensorDataset

import authorlab
from authorlab.core.capabilities import AuthorScores, AuthorTrajectories, AuthorVectors
from dgea import RDGEAModule
from dgea.recurrent.contrastive_network import ContrastiveConfig, ContrastiveForecaster, Forecasts
from dgea.recurrent.histories import HistoryTable
from dgea.statistics import SufficientStatistics
from tests.synthetic import generate_drifting_authors, make_corpus


def test_logits_equal_gaussian_log_densities_up_to_a_constant_per_text():
    torch.manual_seed(0)
    network = ContrastiveForecaster(4, 0, ContrastiveConfig()).eval()
    forecasts = Forecasts(torch.randn(3, 4), torch.rand(3, 4) + 0.5, torch.randn(3))
    vectors = torch.randn(5, 4)
    expected = [
        multivariate_normal(mean, np.diag(variance)).logpdf(vectors) + log_prior
        for mean, variance, log_prior in zip(*(tensor.numpy() for tensor in forecasts))
    ]
    torch.testing.assert_close(
        network.compute_logits(vectors, forecasts).log_softmax(1),
        torch.tensor(np.array(expected)).T.float().log_softmax(1),
    )


@pytest.mark.parametrize("sequence", ["lstm", "gru", "transformer"])
def test_a_forecast_reads_only_the_authors_own_past(sequence):
    rng = np.random.default_rng(0)
    vectors, authors, periods = rng.normal(size=(9, 4)), np.repeat([0, 1], [3, 6]), np.arange(9)
    torch.manual_seed(0)
    network = ContrastiveForecaster(4, 0, ContrastiveConfig(), sequence, starts_as_average=False).eval()

    def forecast(row_count, last_rows):
        statistics = SufficientStatistics.from_arrays(vectors[:row_count], authors[:row_count], periods[:row_count])
        return HistoryTable(statistics, 32).forecast(network, last_rows)

    for actual, expected in zip(forecast(9, np.arange(9)), forecast(2, np.array([1]))):
        torch.testing.assert_close(actual[1], expected[0])


def test_variances_and_priors_are_learned_and_saved():
    rng = np.random.default_rng(0)
    author, time = np.repeat(np.indices((60, 8)).reshape(2, -1), np.repeat([12, 3], 240), axis=1)
    deviations = np.tile([0.5, 1.5], 30)
    vectors = 0.5 * rng.normal(size=(60, 4))[author] + deviations[author, None] * rng.normal(size=(len(author), 4))
    frame = pd.DataFrame({"author": [f"{value:02}" for value in author], "time": time + 1, "vector": list(vectors)})
    model = authorlab.model("rdgea", encoder="precomputed", learning_rate=0.01, batch_size=30, epochs=6).fit(frame)
    trajectories = model.pipeline.call(AuthorTrajectories.trajectories)
    assert roc_auc_score(deviations > 1, trajectories.forecast()[1].mean(axis=1)) > 0.95
    assert roc_auc_score(np.arange(60) < 30, model.pipeline.model.log_prior_) > 0.95
    projection, transition = (
        np.eye(4) + 0.1 * model.pipeline.model.weights_[f"{name}.weight"] for name in ("projection", "transition")
    )
    expected_vectors = trajectories.forecast()[0] @ (transition @ projection).T
    np.testing.assert_allclose(model.pipeline.call(AuthorVectors.author_vectors), expected_vectors, atol=1e-5)
    model.save("saved")
    expected, actual = (
        fitted.pipeline.call(AuthorScores.author_scores, make_corpus(frame))
        for fitted in (model, authorlab.load("saved"))
    )
    np.testing.assert_array_equal(actual, expected)


def test_the_papers_other_variances_need_the_likelihood_loss():
    with pytest.raises(authorlab.UserError, match=r"model\.loss=likelihood"):
        authorlab.model("rdgea", variance="single")


def test_max_steps_may_end_the_fit_before_its_first_validation():
    model = authorlab.model("rdgea", "encoder=precomputed", "model.batch_size=4", "trainer.max_steps=2")
    assert np.isfinite(model.fit(generate_drifting_authors()).export("authors").iloc[:, 1:]).all(axis=None)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_module_trains_on_plain_data_loaders():
    torch.manual_seed(0)
    # Only the first two dimensions identify an author, which the untrained moving average cannot exploit.
    texts = torch.randn(400, 1, 8) * (torch.arange(8) < 2) + torch.randn(400, 4, 8) * torch.tensor([0.1] * 2 + [1] * 6)
    training = DataLoader(TensorDataset(texts[:300, :-1], texts[:300, -1]), batch_size=30, shuffle=True)
    validation = DataLoader(StackDataset(means=texts[300:, :-1], vectors=texts[300:, -1]), batch_size=100)
    module = RDGEAModule(8, learning_rate=0.05)
    trainer = pl.Trainer(accelerator="cpu", max_epochs=4, logger=False, enable_checkpointing=False)
    initial_loss = trainer.validate(module, validation)[0]["val_loss"]
    trainer.fit(module.train(), training, validation)
    assert trainer.callback_metrics["val_loss"] < initial_loss - 1


def test_module_ignores_padding_and_rejects_malformed_batches():
    torch.manual_seed(0)
    module = RDGEAModule(4, starts_as_average=False).eval()
    means = torch.randn(2, 3, 4)
    padded = module(means, counts=torch.tensor([[1, 1, 0], [1, 1, 1]]))
    for actual, expected in zip(padded, module(means[:1, :2])):
        torch.testing.assert_close(actual[0], expected[0])
    with pytest.raises(ValueError, match="trailing padding"):
        module(means, counts=torch.tensor([[1, 0, 1], [1, 1, 1]]))
    with pytest.raises(ValueError, match=r"means must have shape \(batch, steps, 4\)"):
        module(means[0])
    with pytest.raises(ValueError, match=r"vectors must have shape \(2, 4\)"):
        module.compute_loss((means, torch.randn(3, 4)))
