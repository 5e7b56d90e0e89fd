from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from authorlab.core.capabilities import Polarities
from authorlab.core.persistence import load_pipeline, save_pipeline
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from recsys.polarity.variants import VARIANTS
from tests.recsys.synthetic import generate_reviews
from tests.synthetic import fit_pipeline, make_corpus, run_job

REVIEWS = generate_reviews()
MODELS = ["simu", "sisu", "mimu", "personal_ridge"]
QUERY = {"user": ["user0", "user1", "stranger", ""], "text": ["wicked good1 .", "wicked good1 .", "good1 good2", ""]}


def run_polarity(*overrides, frame=REVIEWS):
    frame.to_csv("reviews.csv", index=False)
    return run_job("dataset.path=reviews.csv", "task.folds=4", "task.max_folds=2", *overrides)["metrics"]


def build_query():

    return build_corpus(pd.DataFrame(QUERY), TableSchema(), ())


def test_author_aware_models_have_lower_error():
    simu, sisu, mimu, personal = (run_polarity(f"model={model}", "encoder=presence") for model in MODELS)
    assert max(mimu["rmse"], personal["rmse"]) < sisu["rmse"] < simu["rmse"] < simu["rmse/global_mean"]
    assert mimu["rmse/sisu"] == pytest.approx(sisu["rmse"])
    assert mimu["rmse/wna"] < mimu["rmse/random_inferrer"]
    assert simu["rmse"] < run_polarity("model=simu", "model.text_share=0.05")["rmse"]


@pytest.mark.parametrize("inferrer", ["ridge", "svm_ovo", "svm_ova"])
def test_every_inferrer_beats_the_mean(inferrer):
    assert run_polarity("model=mimu", f"model.inferrer={inferrer}")["rmse"] < 0.8 * REVIEWS["rating"].std()


@pytest.mark.parametrize(
    "measure",
    [
        ["model.similarity=rvf"],
        ["model.similarity=rvp", "model.neighbours=3"],
        ["model.similarity=prd"],
        [
            "similarity=at",
            "similarity.model.author_topics=6",
            "similarity.model.burn_in=50",
            "similarity.model.samples=1",
        ],
        ["similarity=kdgea", "similarity.encoder=lsa"],
    ],
)
def test_similar_neighbours_beat_equal_weights(measure):
    settings = ["model=mimu", "model.variant=wna", "task.given=30"]
    assert run_polarity(*settings, *measure)["rmse"] < run_polarity(*settings)["rmse"] - 0.05


def test_unrated_texts_count_toward_similarity():
    both = pd.concat([REVIEWS, REVIEWS.assign(rating=np.nan, item="", text=REVIEWS["text"] + " the")])
    settings = ["model=mimu", "model.variant=wna", "task.given=0", "model.similarity=rvf", "model.neighbours=3"]
    assert run_polarity(*settings) == run_polarity(*settings[:3])
    assert run_polarity(*settings, frame=both)["rmse"] < run_polarity(*settings)["rmse"] - 0.1


def test_a_fitted_mimu_equals_the_equation_on_its_inferrers():
    pipeline = fit_pipeline(
        make_corpus(REVIEWS), "model=mimu", "model.variant=tui_z_score", "model.similarity=prd", "model.neighbours=2"
    )
    sisu = fit_pipeline(make_corpus(REVIEWS), "model=sisu")
    ratings = REVIEWS.groupby("user")["rating"]
    inferred = sisu.call(Polarities.polarities, make_corpus({"user": list(pipeline.authors), "text": "good1 ."}))[
        "predicted"
    ]
    weights = pipeline.model.similarities_[0]
    z = (inferred.to_numpy() - ratings.mean()) / ratings.std(ddof=0)
    nearest = np.argsort(-weights)[1:3]
    expected = inferred[0] + ratings.std(ddof=0).iloc[0] * np.average(z.iloc[nearest], weights=weights[nearest])
    actual = pipeline.call(Polarities.polarities, make_corpus({"user": ["user0"], "text": "good1 ."}))
    assert actual["predicted"][0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_unknown_users_are_marked_and_a_saved_model_agrees(model):
    pipeline = fit_pipeline(make_corpus(REVIEWS), f"model={model}")
    predictions = pipeline.call(Polarities.polarities, build_query())
    assert predictions["predicted"][2] > predictions["predicted"][3] > 1
    if model != "simu":
        assert predictions["predicted"][0] > predictions["predicted"][1] + 1
        assert ["unknown user" in basis for basis in predictions["basis"]] == [False, False, True, True]
    save_pipeline(pipeline, Path("model"), {})
    pd.testing.assert_frame_equal(
        load_pipeline(Path("model"))[0].call(Polarities.polarities, build_query()), predictions
    )
    assert pipeline.call(Polarities.polarities, build_query().take(slice(0))).empty
    assert (
        pipeline.call(Polarities.polarities, build_query().take(slice(1, 2)))["predicted"][0]
        == predictions["predicted"][1]
    )


def test_cached_inferrers_equal_fresh_ones():
    data = make_corpus(REVIEWS)
    fit_pipeline(data, "model=mimu")
    again, fresh = (fit_pipeline(corpus.take(slice(30, None)), "model=mimu") for corpus in (data, make_corpus(REVIEWS)))
    pd.testing.assert_frame_equal(
        again.call(Polarities.polarities, build_query()), fresh.call(Polarities.polarities, build_query())
    )


@pytest.mark.parametrize("model", ["mimu", "personal_ridge"])
def test_any_scale_and_degenerate_users_are_handled(model, run_failing_command):
    plain = run_polarity(f"model={model}")["rmse"]
    assert run_polarity(f"model={model}", frame=REVIEWS.assign(rating=10 * REVIEWS["rating"] - 50))[
        "rmse"
    ] == pytest.approx(10 * plain, rel=0.01)
    REVIEWS.assign(rating=3).to_csv("alike.csv", index=False)
    assert "rating" in run_failing_command(
        "run", "dataset.path=alike.csv", f"model={model}"
    )  # a perfect score would mean nothing
    constant_user = REVIEWS.assign(rating=REVIEWS["rating"].mask(REVIEWS["user"] == "user0", 7))
    for frame in (constant_user, REVIEWS[:60], REVIEWS.assign(user=REVIEWS.index)):
        assert run_polarity(f"model={model}", frame=frame)["rmse"] < frame["rating"].std()
    assert run_polarity(f"model={model}", "encoder=lsa")["rmse"] < 1.2


def test_few_texts_fall_back_unless_the_variant_needs_none():
    data = make_corpus(REVIEWS[57:])
    tables = fit_pipeline(data, "model=mimu").ask(Polarities.polarities, build_query())
    falls_back = {name for name in VARIANTS if tables[name]["basis"][0] == "simu, few rated texts"}
    assert falls_back == set(VARIANTS) - {"wna", "tui_static_weight"}


def test_a_model_given_as_a_measure_is_pointed_to_its_key(run_failing_command):
    REVIEWS.to_csv("reviews.csv", index=False)
    assert "similarity=dadt" in run_failing_command(
        "run", "dataset.path=reviews.csv", "model=mimu", "model.similarity=at"
    )
