"""Coverage of the Gaussian models' forecast intervals, and their invariance to duplicated texts."""

import numpy as np
import pandas as pd
import pytest

from authorlab.core.capabilities import AuthorScores, AuthorTrajectories
from tests.synthetic import fit_pipeline, generate_drifting_authors, make_corpus

# The number of periods and of texts per period, for each group of authors.
HISTORIES = [(1, 1), (1, 3), (2, 1), (3, 2), (10, 1), (10, 10)]


def measure_coverage(model, process_std, histories):
    """Return, by history, the fraction of next-period values inside the 95% forecast interval."""
    rng = np.random.default_rng(0)
    rows, held_out = [], []
    for author, (period_count, text_count) in enumerate(histories * 60):
        means = rng.normal(0, 2, 8) + rng.normal(0, process_std, (period_count + 1, 8)).cumsum(axis=0)
        held_out.append(means[-1] + rng.normal(size=(10, 8)))
        for period, _ in np.ndindex(period_count, text_count):
            rows.append((f"{author:03}", 2000 + period, means[period] + rng.normal(size=8)))
    data = make_corpus(pd.DataFrame(rows, columns=["author", "time", "vector"]))
    pipeline = fit_pipeline(data, f"model={model}", "encoder=precomputed")
    mean, variance = pipeline.call(AuthorTrajectories.trajectories).forecast()
    is_covered = np.abs(np.array(held_out) - mean[:, None]) < 1.96 * np.sqrt(variance[:, None])
    return is_covered.reshape(60, len(histories), -1).mean(axis=(0, 2))


@pytest.mark.parametrize(
    ("model", "process_std"), [("kdgea", 0), ("kdgea", 0.3), ("kdgea", 1), ("average", 0), ("ndgea", 0)]
)
def test_intervals_have_nominal_coverage_for_short_and_long_histories(model, process_std):
    np.testing.assert_allclose(measure_coverage(model, process_std, HISTORIES), 0.95, atol=0.025)


def test_intervals_have_nominal_coverage_with_one_text_per_period():
    np.testing.assert_allclose(measure_coverage("kdgea", 0.5, [(1, 1), (3, 1), (12, 1)]), 0.95, atol=0.025)


@pytest.mark.parametrize("model", ["average", "ndgea", "kdgea", "mdgea", "nearest"])
def test_duplicate_texts_change_no_score_and_no_uncertainty(model):
    frame = generate_drifting_authors(authors=8)
    duplicated = pd.concat([frame, frame[::3].assign(id=lambda rows: rows["id"] + " copy")])
    expected, actual = (
        fit_pipeline(make_corpus(rows), f"model={model}", "encoder=precomputed") for rows in (frame, duplicated)
    )
    scores = [pipeline.call(AuthorScores.author_scores, make_corpus(frame)) for pipeline in (actual, expected)]
    np.testing.assert_allclose(*scores, atol=1e-3)
    if model != "nearest":
        uncertainties = [pipeline.call(AuthorTrajectories.trajectories).uncertainty for pipeline in (actual, expected)]
        np.testing.assert_allclose(*uncertainties, rtol=1e-2)
