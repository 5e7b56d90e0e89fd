"""The outsider and single-file probabilities against simulation and numerical integration."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm, truncnorm

from stylometry.attribution.calibration import Calibration, CalibrationConfig, HeldOutScores
from stylometry.attribution.open_set import OwnMarginModel
from stylometry.attribution.separation import compute_separation_logits


def simulate_fold(separations, text_count, author_count=4):
    """Return held-out scores in which member m gives the true author a lead of `separations[m]`."""
    rng = np.random.default_rng(0)
    labels = np.eye(author_count, dtype=bool)[np.arange(text_count) % author_count]
    scores = rng.normal(size=(*labels.shape, len(separations))) + labels[..., None] * np.array(separations)
    ones = np.ones(text_count)
    return HeldOutScores(scores, labels, ones, ones, np.ones(author_count), np.arange(author_count), 0.25)


@pytest.mark.parametrize("author_count", [2, 5, 40, 500])
def test_separation_probabilities_are_calibrated_under_their_model(author_count):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, author_count))
    scores[:, 0] += truncnorm(-2, np.inf, 1.5, 0.75).rvs(4000, random_state=rng)
    scores = scores * rng.lognormal(0, 3, (4000, 1)) + rng.normal(size=(4000, 1))
    confidence = softmax(compute_separation_logits(scores, 1.5, 0.75), axis=1).max(axis=1)
    for texts in np.array_split(np.argsort(confidence), 2):
        assert confidence[texts].mean() == pytest.approx(np.mean(scores[texts].argmax(axis=1) == 0), abs=0.03)


def test_the_outsider_ratio_equals_numerical_integration():
    model = OwnMarginModel(np.array([8.0, 3.0]), 1.5, 2.0)
    fractions = (np.arange(10_000) + 0.5) / 10_000
    for margin in (0.1, 4, 8, 20):
        expected = np.log(norm.pdf(margin, 8 * fractions, 1.5).mean() / norm.pdf(margin, 8, 1.5))
        actual = model.compute_outsider_log_ratios(np.array([[4.0 * margin, 0]]))
        assert actual.item() == pytest.approx(expected, abs=1e-3)


def test_the_margin_model_recovers_simulated_parameters():
    model = OwnMarginModel.fit([simulate_fold([4], 4000)], Calibration.from_weights(np.ones(1)), 4, 0.5)
    np.testing.assert_allclose(model.means, 3, atol=0.1)
    assert model.deviation == pytest.approx(np.sqrt(0.75), abs=0.03) and model.score_growth == 2


@pytest.mark.parametrize(("text_count", "is_used"), [(20, False), (2000, True)])
def test_another_member_needs_held_out_evidence(text_count, is_used):
    weights = Calibration.fit([simulate_fold([1.5, 1.5], text_count)], CalibrationConfig(), primary_member=0).weights
    assert (weights[1] > 0.01 * weights[0]) == is_used
