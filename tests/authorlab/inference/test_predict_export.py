"""The `predict` and `export` commands."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews
from authorlab.io.output import escape_formulas


@pytest.fixture
def run_and_parse(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(list(arguments)) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"id": str, "author": str})

    return run


def generate_posts():
    """Ann turns from gardens to football in 2014. The others keep to one subject."""
    rng = np.random.default_rng(0)
    subjects = [
        text.split() for text in ("roses soil seeds compost", "goal striker league referee", "oven flour yeast")
    ]
    rows = [
        (
            author,
            year,
            " ".join(
                rng.choice([*subjects[1 if (author, year >= 2014) == ("ann", True) else index % 3], "today", "nice"], 6)
            ),
        )
        for index, author in enumerate(["ann", "bo", "cy", "di", "ed"])
        for year in range(2010, 2018)
        for _ in range(4)
    ]
    return pd.DataFrame(rows, columns=["who", "year", "text"])


def test_changes_give_author_period_and_words(run_and_parse, monkeypatch, tmp_path):
    generate_posts().to_csv("posts.csv", index=False)
    assert (
        main(
            [
                "fit",
                "dataset.path=posts.csv",
                "dataset.columns.author=who",
                "encoder=lsa",
                "logger=none",
                "output_dir=m",
            ]
        )
        == 0
    )
    monkeypatch.chdir("m")
    first, *others = run_and_parse("export", ".", "changes", "--words", "4").itertuples()
    assert (first.author, first.period) == ("ann", 2014)
    assert set(first.words_gained.split(", ")) == {"goal", "striker", "league", "referee"}
    assert set(first.words_lost.split(", ")) == {"roses", "soil", "seeds", "compost"}
    assert first.example_after in set(generate_posts().query("who == 'ann' and year >= 2014")["text"])
    assert first.score > 2 * max(1, *(other.score for other in others))
    (tmp_path / "posts.csv").rename("moved.csv")
    assert "words_gained" not in run_and_parse("export", ".", "changes")
    assert "words_gained" in run_and_parse("export", ".", "changes", "--data", "moved.csv")


def test_new_author_gets_trajectory_and_forecast():
    model = authorlab.model("kdgea", encoder="lsa", iterations=20).fit(generate_posts(), columns={"author": "who"})
    table = model.predict(generate_posts().query("who == 'ann' and year < 2012").assign(who="new"), "trajectories")
    assert table[["author", "period", "forecast"]].to_numpy().tolist() == [
        ["new", "2010", False],
        ["new", "2011", False],
        ["new", "2012", True],
    ]
    assert table["variance_0"].iloc[-1] > table["variance_0"].iloc[-2]


def test_files_directories_and_tables_keep_their_ids(run_and_parse, run_failing_command):
    reviews = generate_reviews()[0]
    authorlab.model("ensemble").fit(reviews).save("m")
    Path("inbox").mkdir()
    Path("inbox/b.txt").write_text(reviews["text"][15], encoding="utf-16")
    Path("a é.txt").write_text(reviews["text"][0])
    pd.DataFrame({"ID": ["007"], "body": reviews["text"][30]}).to_csv("t.csv", sep=";", index=False)
    table = run_and_parse("predict", "m", "a é.txt", "inbox", "t.csv", "--top", "2")
    assert table.query("rank == 1")[["id", "author"]].to_numpy().tolist() == [
        ["a é.txt", "user0"],
        ["inbox/b.txt", "user1"],
        ["007", "user2"],
    ]
    assert (table["probability"].diff()[table["rank"] == 2] < 0).all()
    assert "also an input" in run_failing_command("predict", "m", "t.csv", "--out", "t.csv")
    assert "it can authors" in run_failing_command("predict", "m", "t.csv", "--what", "ratings")
    assert "has no topics" in run_failing_command("export", "m", "topics")
    assert "finished run" in run_failing_command("predict", "inbox", "t.csv")


@pytest.mark.parametrize(("name", "schedule"), [("dadt", {"burn_in": 5, "spacing": 1}), ("mf", {})])
def test_prediction_imports_no_heavy_library(name, schedule):
    reviews = generate_reviews()[0]
    authorlab.model(name, **schedule).fit(reviews).save("m")
    reviews.to_csv("t.csv", index=False)
    script = """
import sys, authorlab.cli
assert authorlab.cli.main(["predict", "m", "t.csv", "--top", "1", "--out", "out.parquet"]) == 0
assert not {"pytorch_lightning", "sentence_transformers", "torch"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
    assert len(pd.read_parquet("out.parquet")) == len(reviews)


def test_formulas_are_escaped_and_ordinary_ids_are_kept():
    cells = ["=1+1", "+SUM(A1)", "@cmd|x", "-1+1", "--fhiwi", "@ann", "-3", "plain"]
    assert escape_formulas(pd.DataFrame({"a": cells}))["a"].tolist() == [f"'{cell}" for cell in cells[:4]] + cells[4:]


def test_save_never_overwrites_and_unfitted_model_raises():
    model = authorlab.model("majority")
    with pytest.raises(authorlab.UserError, match="fit first"):
        model.predict(["text"])
    model.fit(generate_reviews()[0]).save("m")
    with pytest.raises(authorlab.UserError, match="exists"):
        model.save("m")


def test_change_score_is_about_one_under_null_for_every_model():
    rng = np.random.default_rng(0)
    vectors, author, time = rng.normal(size=(1200, 200)), np.arange(1200) // 12, rng.integers(2000, 2002, 1200)
    vectors[(author == 7) & (time == 2001)] += 1
    frame = pd.DataFrame({"author": author, "time": time, "vector": list(vectors)})
    first, second = (
        authorlab.model(name, encoder="precomputed").fit(frame).export("changes") for name in ("average", "kdgea")
    )
    pd.testing.assert_frame_equal(first, second)
    assert first["author"][0] == "7" and first["score"][0] == pytest.approx((267 / 85) ** 0.5, abs=0.15)
    assert (first["score"][1:] ** 2).mean() == pytest.approx(1, abs=0.03)


def test_predict_reads_tab_separated_text_and_writes_workbook(run_and_parse, run_failing_command):
    reviews = generate_reviews()[0]
    authorlab.model("ngram_svm").fit(reviews.set_index(["author", "time"])).save("m")
    table = pd.DataFrame({"id": ["=1+1", "王"], "text": reviews["text"][[0, 15]]})
    table.to_csv("t.txt", sep="\t", encoding="utf-16", index=False)
    assert main(["predict", "m", "t.txt", "--top", "1", "--out", "out.xlsx"]) == 0
    assert pd.read_excel("out.xlsx", engine="openpyxl")[["id", "author"]].to_numpy().tolist() == [
        ["=1+1", "user0"],
        ["王", "user1"],
    ]
    assert "no column 'Mesage'" in run_failing_command("predict", "m", "t.txt", "--column", "text=Mesage")
    assert Path("m/arrays.safetensors").stat().st_mode == Path("m/model.json").stat().st_mode


def test_mismatched_side_tables_are_reported(capsys):
    reviews, users = generate_reviews()
    model, pair = (
        authorlab.model("bayes_mfua").fit(reviews.drop(columns="text"), users),
        {"user": "new", "item": "item1"},
    )
    with pytest.raises(authorlab.UserError, match="one scale"):
        model.predict(pd.DataFrame([pair]), history=pd.DataFrame([pair | {"rating": 10}]))
    with pytest.raises(authorlab.UserError, match="learned from: kind"):
        model.predict(pd.DataFrame([pair]), attributes=pd.DataFrame([{"user": "new", "sort": "a"}]))
    with pytest.raises(authorlab.UserError, match="no user in the attributes"):
        model.fit(reviews, users.assign(user=users["user"].str.upper()))
    assert (
        len(model.predict(["new", "user1"], "items", history=pd.DataFrame([pair | {"item": "?!", "rating": 3}]))) == 2
    )
    assert "Ignored 1 of 1 history rows" in capsys.readouterr().err
