"""EM, Gibbs sampling and SGD run under a user's own `Trainer`, and recover what was planted."""

import numpy as np
import pytorch_lightning as pl
from scipy.sparse import csr_array

from dgea.kalman.module import KalmanModule
from recsys.ratings.sgd.module import SGDModule
from topicmodels.gibbs.module import GibbsModule
from topicmodels.gibbs.problem import Priors, Texts
from topicmodels.gibbs.solver import Schedule


def fitted(module):
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    pl.Trainer(accelerator="cpu", max_epochs=-1, **quiet).fit(module)
    return module


def test_kalman_em():
    periods = np.repeat(np.arange(5), 40)
    vectors = (periods[:, None] + np.random.default_rng(0).normal(0, 0.5, (200, 3))).astype(np.float32)
    module = fitted(KalmanModule(vectors, np.zeros(200, int), periods, iterations=20, variance_floor=1e-3))
    assert np.allclose(module.trajectories().mean, np.arange(5)[:, None], atol=0.3)


def test_gibbs_sampling():
    words, starts = np.tile(np.repeat([0, 1], 20), 5).astype(np.int32), np.arange(0, 201, 20)
    texts = Texts(words, starts, np.zeros(0, np.int32), np.zeros(11, np.int64), np.arange(10, dtype=np.uint64))
    priors = Priors(2, 0, np.full((2, 2), 0.01, np.float32), np.ones(2))
    (sample,) = fitted(GibbsModule(texts, priors, np.full(2, 0.01), Schedule(200, 1, 1, False))).samples()
    assert sorted(sample.words.toarray().tolist()) == [[0, 100], [100, 0]]


def test_sgd():
    truth = np.add.outer(np.linspace(-1, 1, 20), np.linspace(-0.9, 1.1, 10))
    users, items = fitted(SGDModule(csr_array(truth), factors=2, epochs=100, learning_rate=0.02, penalty=0)).vectors()
    assert np.allclose(users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T, truth, atol=0.1)
