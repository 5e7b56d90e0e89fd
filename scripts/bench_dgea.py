"""Benchmark K-DGEA and R-DGEA at the paper's size, beside their peers. Needs the `bench` extra."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from timing import measure_min_seconds, print_comparison
lazy import simdkalman
lazy import torch_kf

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.training import train
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.splits.temporal import TemporalSplitter
from dgea.kalman.em import KalmanEM
from dgea.recurrent.likelihood_training import LikelihoodTraining
from dgea.recurrent.network import Forecaster
from dgea.statistics import SufficientStatistics

AUTHOR_COUNT = 1117
WIDTH = 512
PERIOD_COUNT = 33
DOCUMENT_COUNT = 45496
ITERATIONS = 100
# The peers are timed on a part of the work, and their times are scaled up.
PEER_AUTHOR_COUNT = 16
PEER_ITERATIONS = 3


def generate_corpus() -> Corpus:
    """Generate a corpus in which an author is active in 10% to 70% of the periods."""
    rng = np.random.default_rng(0)
    author, period = np.nonzero(rng.random((AUTHOR_COUNT, PERIOD_COUNT)) < rng.uniform(0.1, 0.7, (AUTHOR_COUNT, 1)))
    cells = np.append(np.arange(len(author)), rng.integers(0, len(author), DOCUMENT_COUNT - len(author)))
    data = build_corpus(pd.DataFrame({"author": author[cells], "time": period[cells] + 1}), TableSchema())
    return replace(data, features=rng.standard_normal((DOCUMENT_COUNT, WIDTH), np.float32))


def measure_kdgea(statistics: SufficientStatistics) -> None:
    """Time EM beside the smoother of torch-kf and the EM of simdkalman."""

    def run_authorlab() -> None:
        solver = KalmanEM(statistics, 1e-4, ITERATIONS, 0)
        for step in range(solver.step_count):
            solver.advance(step)

    rows = slice(statistics.offsets[PEER_AUTHOR_COUNT])
    series: np.ndarray = np.full((PEER_AUTHOR_COUNT, PERIOD_COUNT, WIDTH), np.nan, np.float32)
    series[statistics.repeat_for_rows(np.arange(len(statistics.authors)))[rows], statistics.period[rows] - 1] = (
        statistics.mean[rows]
    )
    series = series.transpose(0, 2, 1).reshape(-1, PERIOD_COUNT)
    identity, observations = torch.ones(1, 1), torch.tensor(series.T.copy())[..., None, None]

    def run_torch_kf() -> None:
        peer = torch_kf.KalmanFilter(identity, identity, 0.1 * identity, identity)
        start = torch_kf.GaussianState(torch.zeros(len(series), 1, 1), torch.ones(len(series), 1, 1))
        peer.rts_smooth(peer.filter(start, observations, return_all=True))

    def run_simdkalman() -> None:
        simdkalman.KalmanFilter([[1]], [[0.1]], [[1]], 1).em(series, n_iter=PEER_ITERATIONS)

    scale = len(statistics.authors) / PEER_AUTHOR_COUNT * ITERATIONS
    peers = {
        "torch-kf, smoothing only": measure_min_seconds(run_torch_kf) * scale,
        "simdkalman": measure_min_seconds(run_simdkalman) * scale / PEER_ITERATIONS,
    }
    print_comparison(f"{ITERATIONS} EM iterations", measure_min_seconds(run_authorlab), peers)


def measure_rdgea(data: Corpus, statistics: SufficientStatistics) -> None:
    """Time one epoch beside a direct transcription of the paper in PyTorch."""
    context = Context(TemporalSplitter("strict"), accelerator="cpu")
    author, period = torch.tensor(data.link_authors), torch.tensor(data.rows["period"].to_numpy() - 1)
    padded = torch.zeros(PERIOD_COUNT, len(statistics.authors), WIDTH)
    padded[statistics.period - 1, statistics.repeat_for_rows(np.arange(len(statistics.authors)))] = torch.tensor(
        statistics.mean
    )
    vectors = torch.tensor(data.features)

    def run_authorlab() -> None:
        train(
            lambda: LikelihoodTraining(Forecaster(WIDTH, 1e-4), statistics, 32, 1e-4, context, None), context, epochs=1
        )

    def run_transcription() -> None:
        lstm = torch.nn.LSTM(WIDTH, WIDTH)
        mlp = torch.nn.Sequential(torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, WIDTH))
        optimiser = torch.optim.Adam([*lstm.parameters(), *mlp.parameters()], 1e-4)
        for start_author in range(0, len(statistics.authors), 32):
            mask = (author >= start_author) & (author < start_author + 32) & (period > 0)
            mean = lstm(padded[:-1, start_author : start_author + 32])[0]
            indices = period[mask] - 1, author[mask] - start_author
            loss = torch.nn.functional.gaussian_nll_loss(mean[indices], vectors[mask], mlp(mean).exp()[indices])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    print_comparison(
        "An R-DGEA epoch",
        measure_min_seconds(run_authorlab, 2),
        {"a direct transcription": measure_min_seconds(run_transcription, 2)},
    )


if __name__ == "__main__":
    corpus = generate_corpus()
    measure_kdgea(SufficientStatistics.from_corpus(corpus))
    measure_rdgea(corpus, SufficientStatistics.from_corpus(corpus))
