import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm, vonmises_fisher
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from authorlab.core.capabilities import AuthorProbabilities, AuthorScores, AuthorTrajectories
from authorlab.core.persistence import load_pipeline, save_pipeline
from authorlab.numerics.logit import sample_negatives
from authorlab.utils.errors import UserError
from dgea.likelihood import DiagonalGaussians
from dgea.mixture.config import FeatureConfig
from dgea.mixture.densities import AuthorKernelDensity, AuthorProfiles
from dgea.mixture.language_model import NgramLanguageModel
from dgea.mixture.projection import CovarianceEstimator
from dgea.mixture.tuning import fit_feature_weights
from dgea.statistics import SufficientStatistics
from dgea.variance_prior import VariancePrior
from tests.synthetic import fit_pipeline, generate_drifting_authors, make_corpus, run_job


def encode_corpus(frame):
    data = make_corpus(frame)
    return fit_pipeline(data, "model=average", "encoder=precomputed").encode(data)


def fit_weights(features):
    return list(fit_feature_weights(dict(zip("abc", features)))[0].values())


def test_diagonal_gaussians_equal_scipy_far_from_the_origin():
    rng = np.random.default_rng(0)
    mean, vectors = (100 + rng.normal(size=(2, 6, 5))).astype(np.float32)
    variance = rng.uniform(0.1, 2, (6, 5)).astype(np.float32)
    expected = norm.logpdf(vectors[:, None], mean, np.sqrt(variance)).sum(axis=2)
    np.testing.assert_allclose(DiagonalGaussians(mean, variance).compute_log_densities(vectors), expected, rtol=1e-4)


@pytest.mark.parametrize("documents", [4, 32])
def test_variance_prior_recovers_the_planted_count(documents):
    rng = np.random.default_rng(0)
    variance = documents / rng.chisquare(documents + 2, (300, 1, 20))
    vectors = (rng.normal(size=(300, 12, 20)) * np.sqrt(variance)).reshape(-1, 20)
    statistics = SufficientStatistics.from_corpus(
        encode_corpus({"author": np.repeat(np.arange(300), 12), "vector": list(vectors)})
    )
    assert VariancePrior.fit(statistics, 1e-6).count == documents


def test_likelihood_tells_apart_authors_who_differ_only_in_variance():
    spread = np.repeat([0.3, 1, 3], 100)
    vectors = np.random.default_rng(0).normal(size=(300, 16)) * spread[:, None] + 1
    frame = pd.DataFrame({"author": spread.astype(str), "time": np.arange(300) % 5 + 1, "vector": list(vectors)})
    frame.to_parquet("t.parquet")
    for model in ("average", "ndgea", "kdgea"):
        option = ["model.scoring=likelihood"]
        metrics = run_job("dataset.path=t.parquet", "encoder=precomputed", f"model={model}", *option)["metrics"]
        assert metrics["coverage_error"] < 36, model  # always right is 33.3


def test_projection_recovers_planted_reliabilities():
    rng = np.random.default_rng(0)
    shared = np.array([0.8, 0.4, 0.1, 0])
    vectors = rng.normal(size=(2000, 1, 4)) * np.sqrt(shared) + rng.normal(size=(2000, 4, 4)) * np.sqrt(1 - shared)
    rows = {"author": np.repeat(np.arange(2000), 4), "time": rng.integers(1, 4, 8000)}
    data = encode_corpus({**rows, "vector": list(vectors.reshape(-1, 4) @ rng.normal(size=(4, 4)))})
    np.testing.assert_allclose(
        CovarianceEstimator(data).fit_projection(0.7, 1e-6, 4, FeatureConfig()).reliability, shared, atol=0.04
    )


def test_predictive_moments_equal_the_conditional_of_the_dense_joint_gaussian():
    data = encode_corpus(generate_drifting_authors(width=3))
    projection = CovarianceEstimator(data).fit_projection(1.0, 0.1, 3, FeatureConfig())
    points = projection.project_vectors(data.features)
    author_rows, expected = points[data.link_rows[data.link_authors == 2]], 0
    for history, new, shared in zip(author_rows.T, points[0], projection.reliability.astype(float)):
        for sign, values in ((1, np.append(history, new)), (-1, history)):
            expected += sign * multivariate_normal(cov=shared + (1 - shared) * np.eye(len(values))).logpdf(values)
    profiles = AuthorProfiles.fit(SufficientStatistics.from_corpus(data), projection, 1.0, FeatureConfig())
    mean, variance = profiles.predict_moments()
    assert norm.logpdf(points[0], mean[2], np.sqrt(variance[2])).sum() == pytest.approx(expected, rel=1e-3)


def test_kernel_terms_equal_a_mixture_of_von_mises_fisher_densities():
    data = encode_corpus(generate_drifting_authors(width=3))
    projection = CovarianceEstimator(data).fit_projection(0.5, 0.1, 3, FeatureConfig())
    density, texts = (
        AuthorKernelDensity.fit(data, projection, 0.5, 0.25, FeatureConfig()),
        data.link_rows[data.link_authors == 2],
    )
    features, centers = (
        density.compute_features(projection.project_vectors(data.features[:9])),
        density.centers.astype(float),
    )
    centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    weights = 2.0 ** (data.rows["period"].to_numpy()[texts, None] - 2000)
    for name, concentration in {"broad": 16, "sharp": 64}.items():
        kernels = [vonmises_fisher(centers[text], concentration).logpdf(centers[:9]) for text in texts]
        assert np.ptp(features[name][:, 2] - logsumexp(kernels, axis=0, b=weights)) < 1e-3


def test_weights_for_two_candidates_equal_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, 4000, 2)).astype(np.float32)
    features[:, :, 0] += np.array([[1], [0.3], [0]])
    signs = rng.choice([-1, 1], 4000)
    reference = LogisticRegression(alpha=1 / (2 * len(signs)), fit_intercept=False).fit(
        (features[..., 0] - features[..., 1]).T * signs[:, None], signs
    )
    np.testing.assert_allclose(fit_weights(features), reference.coef_[0], atol=0.02)


def test_planted_weights_are_recovered_from_sampled_negatives():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(2, 3000, 200)).astype(np.float32), np.array([1.5, -0.5])
    truth = (softmax(np.tensordot(weights, features, 1), axis=1).cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    sampled = features[:, np.arange(3000)[:, None], sample_negatives(truth, 200, 20, rng)]
    np.testing.assert_allclose(fit_weights(sampled), weights, atol=0.08)


def test_mixture_finds_authors_of_two_topics_whose_means_coincide():
    rng = np.random.default_rng(0)
    authors = np.repeat(np.arange(30), 60)
    vectors = rng.normal(size=(30, 12))[authors] * rng.choice([-1, 1], (1800, 1)) + rng.normal(0, 0.3, (1800, 12))
    frame = pd.DataFrame({"author": authors, "time": rng.integers(1, 5, 1800), "vector": list(vectors)})
    frame.to_parquet("t.parquet")
    common = ["dataset.path=t.parquet", "encoder=precomputed"]
    assert run_job(*common, "model=mdgea")["metrics"]["coverage_error"] < 5
    assert run_job(*common, "model=average")["metrics"]["coverage_error"] > 30


def test_the_word_term_equals_naive_bayes():
    frame = generate_drifting_authors(authors=5).explode("authors").drop_duplicates("id")
    data = make_corpus(frame)
    language_model = NgramLanguageModel.fit("words", data, data.authorship.T.tocsr(), FeatureConfig())
    weights = language_model.encode_texts(data)
    everyone = weights.sum(axis=0) / weights.sum()
    prior = np.median(data.authorship.T @ weights.sum(axis=1))
    reference = MultinomialNB(alpha=prior * everyone, fit_prior=False).fit(weights, frame["authors"])
    expected = weights @ (reference.feature_log_prob_ - np.log(everyone)).T
    np.testing.assert_allclose(language_model.compute_features(weights, np.ones(5))["words"], expected, atol=2e-3)


def test_words_find_what_vectors_cannot():
    """Teams of four have a word a year. Each year two of a team write with it, and the next year the other two."""
    rng = np.random.default_rng(0)
    rows = [([f"{team}-{a}", f"{team}-{b}"], 1, "hello") for team in range(20) for a, b in ((0, 2), (1, 3))]
    for team, year, _ in np.ndindex(20, 6, 2):
        text = f"w{team}y{year} w{team}y{year + 1} n{len(rows)}"
        rows.append(([f"{team}-{2 * (year % 2) + rng.integers(2)}"], 2 + year, text))
    frame = pd.DataFrame(rows, columns=["authors", "time", "text"]).assign(vector=list(rng.normal(size=(len(rows), 4))))
    frame.to_parquet("t.parquet")
    common = ["dataset.path=t.parquet", "encoder=precomputed", "model=mdgea", "task.protocol=cutoff"]
    without, with_words = (run_job(*common, f"model.words={on}")["metrics"]["coverage_error"] for on in (False, True))
    assert without > 25 and with_words < 5
    pipeline = fit_pipeline(make_corpus(frame), *common[1:])
    assert np.isfinite(pipeline.call(AuthorScores.author_scores, make_corpus(frame.drop(columns="text")))).all()


def test_an_author_is_ranked_by_a_coauthors_topic():
    """Pairs wrote one text together. Each year, a third of an author's texts take up the other's last topic."""
    rng = np.random.default_rng(0)
    topics, rows = rng.normal(size=(4, 60, 16)), []
    for year, author, author_rows in np.ndindex(4, 60, 3):
        topic = topics[year, author] if author_rows or not year else topics[year - 1, author ^ 1]
        rows.append(([str(author)], year + 1, topic + rng.normal(0, 0.1, 16)))
    rows += [([str(author), str(author + 1)], 1, rng.normal(size=16)) for author in range(0, 60, 2)]
    pd.DataFrame(rows, columns=["authors", "time", "vector"]).to_parquet("t.parquet")
    common = ["dataset.path=t.parquet", "encoder=precomputed", "model=mdgea"]
    baseline, with_coauthors = (
        run_job(*common, f"model.coauthors={on}")["metrics"]["hits_at_10"] for on in (False, True)
    )
    assert with_coauthors > baseline + 15


def test_decay_is_learned_only_where_authors_drift():
    frame = generate_drifting_authors(authors=100, years=15, width=4)
    shuffled = frame.assign(time=np.random.default_rng(0).permutation(frame["time"]))
    drifting, stationary = (
        fit_pipeline(make_corpus(rows), "model=mdgea", "encoder=precomputed") for rows in (frame, shuffled)
    )
    assert drifting.model.decay_ <= 0.6 and stationary.model.decay_ >= 0.9


def test_trajectories_are_decayed_means():
    frame = generate_drifting_authors()
    trajectories = fit_pipeline(make_corpus(frame), "model=mdgea", "encoder=precomputed", "model.decays=[0.5]").call(
        AuthorTrajectories.trajectories
    )
    author_rows = frame[frame["authors"].map(lambda names: "author0" in names)]
    author_rows = author_rows[author_rows["time"] <= trajectories.period[2]]
    expected = np.average(author_rows["vector"].tolist(), axis=0, weights=2.0 ** (author_rows["time"] - 2000))
    np.testing.assert_allclose(trajectories.mean[2], expected, atol=1e-4)


def test_scores_ignore_dates_and_survive_saving_on_data_with_no_times(tmp_path):
    frame = generate_drifting_authors()
    pipeline = fit_pipeline(make_corpus(frame.drop(columns="time")), "model=mdgea", "encoder=precomputed")
    save_pipeline(pipeline, tmp_path / "model", {})
    probabilities = load_pipeline(tmp_path / "model")[0].call(
        AuthorProbabilities.author_probabilities, make_corpus(frame.assign(time=1900))
    )
    np.testing.assert_array_equal(
        probabilities, pipeline.call(AuthorProbabilities.author_probabilities, make_corpus(frame))
    )
    assert (pipeline.authors[probabilities.argmax(axis=1)] == frame["authors"].str[0]).mean() > 0.85
    assert pipeline.call(AuthorProbabilities.author_probabilities, make_corpus(frame).take(slice(0))).shape == (0, 24)


def test_authors_with_one_text_each_are_their_texts():
    data = make_corpus({"author": list("abc"), "vector": list(np.eye(3))})
    scores = fit_pipeline(data, "model=mdgea", "encoder=precomputed").call(AuthorScores.author_scores, data)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


def test_excluded_features_get_no_weight(run_failing_command):
    data = make_corpus(generate_drifting_authors())
    excluded = "model.features.excluded=[sharp,characters,characters_by_output]"
    model = fit_pipeline(data, "model=mdgea", "encoder=precomputed", excluded).model
    assert "broad" in model.text_weights_ and "sharp" not in model.text_weights_
    assert [language_model.kind for language_model in model.language_models_] == ["words"]
    generate_drifting_authors().to_parquet("t.parquet")
    message = run_failing_command(
        "run", "dataset.path=t.parquet", "model=mdgea", "encoder=precomputed", "model.features.excluded=[x]"
    )
    assert "model.features.excluded" in message


def test_the_recurrent_feature_is_weighted_on_unseen_texts_and_survives_saving(tmp_path):
    author, year = np.indices((100, 4)).reshape(2, -1)
    vectors = np.random.default_rng(0).normal(size=(len(author), 32))
    frame = pd.DataFrame({"author": author, "time": year + 1, "vector": list(vectors)})
    data = make_corpus(frame)
    overrides = ["model=mdgea", "encoder=precomputed", "model.recurrent=true", "+model.recurrent_options.epochs=1"]
    pipeline = fit_pipeline(data, *overrides)
    # The vectors are noise, so only a forecast that has read the held-out texts could identify their authors.
    assert abs(pipeline.model.vector_weights_["recurrent"]) < 1
    pipeline.model.vector_weights_ = {"recurrent": 1.0}
    save_pipeline(pipeline, tmp_path / "model", {})
    expected = pipeline.model.recurrent_.call_encoded(AuthorScores.author_scores, pipeline.encode(data))
    actual = load_pipeline(tmp_path / "model")[0].call(AuthorScores.author_scores, data)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    with pytest.raises(UserError, match="two or more training periods"):
        fit_pipeline(make_corpus(frame[year < 2]), *overrides)
