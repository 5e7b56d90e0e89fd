"""A model's data options, input paths and output paths."""

from pathlib import Path

import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews

REVIEWS = generate_reviews(users=6)[0].drop(columns=["item", "rating"])


@pytest.fixture
def known():
    """A directory of four texts by each of three authors."""
    for index, row in REVIEWS.groupby("author").head(4).head(12).iterrows():
        Path("known", row["author"]).mkdir(parents=True, exist_ok=True)
        Path("known", row["author"], f"{index}.txt").write_text(row["text"])
    return Path("known")


def test_refit_does_not_reuse_dataset_keywords():
    model = authorlab.model("majority", dataset__min_documents=2)
    assert (
        len(model.fit(REVIEWS.rename(columns={"author": "who"}), top_authors=3, columns={"author": "who"}).authors) == 3
    )
    assert len(model.fit(REVIEWS).authors) == 6
    assert model.job_config["dataset"]["min_documents"] == 2


@pytest.mark.parametrize("edits_text", [False, True])
def test_export_applies_fitted_filters_to_given_data(edits_text):
    model = authorlab.model("average", encoder="lsa").fit(REVIEWS, start=2002, top_authors=4)
    expected = model.export("changes", words=0)
    model.save("saved")
    data = REVIEWS.assign(text=REVIEWS["text"] + " ." if edits_text else REVIEWS["text"])
    actual = authorlab.load("saved").export("changes", words=0, data=data)
    pd.testing.assert_frame_equal(actual[["author", "period"]], expected[["author", "period"]])


def test_outputs_inside_input_directory_are_rejected(known, run_failing_command):
    assert "inside the input" in run_failing_command(
        "fit", "dataset.path=known", "model=majority", "output_dir=known/fitted"
    )
    assert "inside the input" in run_failing_command(
        "fit", "-m", "dataset.path=known", "model=majority", "output_dir=known/sweep"
    )
    model = authorlab.model("naive_bayes").fit(known)
    with pytest.raises(authorlab.UserError, match="inside the input"):
        model.save("known/saved")
    model.save("saved")
    assert "inside the input" in run_failing_command(
        "predict", "saved", "known/user0", "--out", "known/user0/page.html"
    )
    assert sorted(path.name for path in known.iterdir()) == ["user0", "user1", "user2"]


def test_string_that_names_a_path_is_not_predicted_as_text(known):
    model = authorlab.model("naive_bayes").fit("known")
    with pytest.raises(authorlab.UserError, match=r"Path\('known'\)"):
        model.predict("known")
    assert len(model.predict(known)) == 12
    assert len(model.predict(["known"])) == len(model.predict(".")) == 1


def test_predict_takes_moved_training_data(known):
    authorlab.model("ngram_svm").fit(known).save("saved")
    Path("disputed.txt").write_text(REVIEWS["text"][5])
    command = ["predict", "saved", "disputed.txt", "--what", "evidence"]
    assert main([*command, "--out", "before.csv"]) == 0
    known.rename("moved")
    assert main([*command, "--data", "moved", "--out", "after.csv"]) == 0
    assert Path("after.csv").read_text() == Path("before.csv").read_text()


@pytest.mark.parametrize("what", ["authors", "rolling"])
def test_page_handles_dollar_signs_and_repeated_ids(what):
    authorlab.model("ngram_svm").fit(REVIEWS).save("saved")
    pd.DataFrame({"id": "$5_to_$10", "text": REVIEWS["text"][[0, 15]]}).to_csv("posts.csv", index=False)
    assert main(["predict", "saved", "posts.csv", "--what", what, "--out", "page.html"]) == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert "$5_to_$10 (2)" in page


def test_inapplicable_option_is_rejected():
    model = authorlab.model("naive_bayes").fit(REVIEWS)
    with pytest.raises(authorlab.UserError, match="--window"):
        model.predict(["text"], window=10)


def test_task_that_extends_attribution_keeps_its_candidates():
    Path("plugins/task").mkdir(parents=True)
    Path("plugins/task/derived.yaml").write_text("defaults: [attribution, _self_]\nname: derived\n")
    authorlab.add_config_dir("plugins")
    authorlab.model("majority", "task=derived", "task.candidates=[user1,user4]").fit(REVIEWS).save("saved")
    assert sorted(authorlab.load("saved").predict(["text"], top=6)["author"]) == ["user1", "user4"]


def test_saved_recommender_does_not_keep_its_training_accelerator():
    authorlab.model("recommender", "trainer.accelerator=cpu").fit(generate_reviews()[0]).save("saved")
    assert authorlab.load("saved").pipeline.model._accelerator == "auto"
