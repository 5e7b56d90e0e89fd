import numpy as np
import pandas as pd
import pytest
from scipy import stats

import authorlab
from authorlab.analysis.topic_effects import estimate_effects, estimate_trends
from authorlab.cli import main
from authorlab.numerics.clustered_regression import estimate_contrasts

SHORT = {"doc_topics": 2, "burn_in": 40, "samples": 1, "chains": 1}


def generate_posts():
    """Authors in the north write on football more often than those in the south."""
    rng = np.random.default_rng(0)
    subjects = [["roses", "soil", "seeds", "compost"], ["goal", "striker", "league", "referee"]]
    rows = []
    for author in range(12):
        region, probability = ("north", 0.85) if author % 2 else ("south", 0.15)
        for year in range(2010, 2020):
            text = " ".join(rng.choice(subjects[int(rng.random() < probability)], 20))
            rows.append((f"user{author}", year, region, text))
    return pd.DataFrame(rows, columns=["author", "time", "region", "text"])


def generate_clustered_proportions(rng, topic_count):
    clusters = np.repeat(np.arange(30), rng.geometric(0.03, 30))
    logits = rng.normal(0, 0.5, (30, topic_count))[clusters] + rng.normal(size=(len(clusters), topic_count))
    return 1 / (1 + np.exp(2 - logits)), clusters


def test_contrasts_equal_the_dense_definition_of_cr2():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(6), [1, 2, 3, 5, 8, 11])
    design = np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    outcome = rng.normal(size=30)
    contrast = np.array([0.0, 1.0, -2.0])
    weights = contrast @ np.linalg.pinv(design)
    annihilator = np.eye(30) - design @ np.linalg.pinv(design)
    score_maps = []
    for cluster in range(6):
        mask = clusters == cluster
        values, vectors = np.linalg.eigh(annihilator[np.ix_(mask, mask)])
        score_maps.append(weights[mask] @ (vectors / np.sqrt(values)) @ vectors.T @ annihilator[mask])
    eigenvalues = np.linalg.eigvalsh(np.inner(score_maps, score_maps))
    statistic = weights @ outcome / np.linalg.norm(np.array(score_maps) @ outcome)
    expected = 2 * stats.t.sf(abs(statistic), eigenvalues.sum() ** 2 / (eigenvalues**2).sum())
    actual = estimate_contrasts(design, outcome[:, None], clusters, contrast[None])
    assert actual["p_value"].item() == pytest.approx(expected)


@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("is_constant_per_author", [False, True])
def test_five_percent_of_null_effects_are_significant(is_constant_per_author, is_numeric):
    rng = np.random.default_rng(1)
    proportions, clusters = generate_clustered_proportions(rng, 1500)
    values = rng.integers(3, size=len(clusters))
    covariate = (values[clusters] if is_constant_per_author else values).astype(float if is_numeric else str)
    assert 0.025 < (estimate_effects(proportions, covariate, clusters)["p_value"] < 0.05).mean() < 0.075


def test_trend_bands_cover_a_planted_slope():
    rng = np.random.default_rng(2)
    clusters = np.repeat(np.arange(40), 10)
    periods = clusters + rng.integers(5, size=400)
    noise = rng.normal(0, 0.02, (40, 300))[clusters] + rng.normal(0, 0.02, (400, 300))
    trends = estimate_trends(0.2 + 0.005 * periods[:, None] + noise, periods, clusters)
    assert 0.92 < (0.2 + 0.005 * trends["period"]).between(trends["low"], trends["high"]).mean() < 0.99


@pytest.mark.parametrize("piece_words", [None, 10])
def test_planted_effect_is_found_in_a_column_without_a_role(piece_words):
    posts = generate_posts()
    posts.loc[:2, "text"] = ""  # dropped rows must not shift the covariate
    model = authorlab.model("lda", **SHORT).fit(posts, piece_words=piece_words)
    effects = model.export("topic_effects", by="region")
    (effect,) = effects[(effects["term"] == "north") & effects["label"].str.contains("goal")].itertuples()
    assert 0 < effect.low < 0.7 < effect.high and effect.q_value < 0.001 and effect.clusters == 6
    assert (model.export("topic_effects", by="time")["term"] == "slope").all()
    with pytest.raises(authorlab.UserError, match="region"):
        model.export("topic_effects", by="party")


def test_keyness_equals_the_g_test():
    posts = generate_posts()
    posts.to_csv("posts.csv", index=False)
    authorlab.model("lda", **SHORT).fit("posts.csv").save("model")
    assert main(["export", "model", "keyness", "--by", "region", "--groups", "north", "south", "--out", "k.csv"]) == 0
    top = pd.read_csv("k.csv").iloc[0]
    words = posts.assign(word=posts["text"].str.split()).explode("word", ignore_index=True)
    observed = pd.crosstab(words["region"], words["word"] == top["word"])
    expected = stats.chi2_contingency(observed, correction=False, lambda_="log-likelihood").statistic
    assert top["group"] == "north" and top["log_ratio"] > 1 and top["log_likelihood"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["lda", "hmm_lda"])
def test_document_topic_models_need_no_authors(name):
    posts = generate_posts().drop(columns="author")
    posts.to_csv("posts.csv", index=False)
    authorlab.model(name, **SHORT).fit("posts.csv").save("model")
    model = authorlab.load("model")
    assert list(model.predict(["goal striker"])) == ["id", *model.export("topics")["topic"]]
    assert model.export("topic_effects", by="region")["clusters"].eq(60).all()
    assert model.export("topic_trends")["low"].notna().all()
    assert len(model.export("topics_over_time")) == 10
    with pytest.raises(authorlab.UserError, match="cannot predict authors"):
        model.predict(["goal striker"], what="authors")


def test_sweep_without_authors_plots_each_measure_on_a_reference_corpus(run_failing_command):
    posts = generate_posts()[["text"]]
    posts.to_csv("posts.csv", index=False)
    posts.head(50).to_csv("reference.csv", index=False)
    common = ["dataset.path=posts.csv", "task=topics", "model.burn_in=20", "model.samples=1", "model.chains=1"]
    sweep = ["model=lda", "model.doc_topics=2,3", "task.reference_path=reference.csv", "logger=csv", "output_dir=sweep"]
    assert main(["run", "-m", *common, *sweep]) == 0
    report = authorlab.report("sweep")
    assert {"coherence", "c_npmi", "c_v", "u_mass", "diversity"} <= set(report.frame["metric"])
    assert "c_v against" in report.plot("model.doc_topics_c_v").get_suptitle()
    assert "author column" in run_failing_command("run", *common, "model=at")


def test_report_has_a_section_per_topic():
    model = authorlab.model("lda", **SHORT).fit(generate_posts().drop(columns="author"))
    model.save("model")
    page = authorlab.report("model").render("html")
    assert page.count("<details") >= 2 and all(label in page for label in model.export("topics")["label"])
