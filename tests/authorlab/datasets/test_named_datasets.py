"""The readers of the named data sets."""

from pathlib import Path

import pytest

from authorlab.datasets.load import load_corpus
from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.runs.planning import plan_jobs
from authorlab.utils.errors import UserError


def load_dataset(*overrides):
    return load_corpus(plan_jobs(list(overrides), evaluates=False)[0].config["dataset"])


def write_text(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding=encoding)


def test_pan11_has_the_thesis_counts(real_data):
    data = load_dataset("dataset=pan11", f"dataset.path={real_data / 'pan11'}")
    assert data.rows["split"].value_counts().to_dict() == {"train": 9335, "validation": 1296, "test": 1300}
    assert len(data.authors) == 72


def test_blog_has_its_posts(real_data):
    data = load_dataset("dataset=blog", f"dataset.path={real_data / 'blog'}")
    assert (len(data), len(data.source.attributes)) == (20389, 1000)


def test_blog_months_in_other_languages():
    posts = "".join(f"<date>01,{month},2004</date><post> café & <b </post>" for month in ["août", "Julho", "enero"])
    write_text("b/7.male.25.Arts.Leo.xml", f"<Blog>{posts}<date>01,May,2004</date><post> </post>", "cp1252")
    data = load_dataset("dataset=blog", "dataset.path=b", "dataset.period=month")
    assert format_periods(data.rows["period"].to_numpy(), "month") == ["2004-08", "2004-07", "2004-01"]
    assert data.rows["text"][0] == "café & <b"


def test_imdb_reviews_and_posts():
    write_text("i/imdb1m-reviews.txt", '1\t007\t42\t9.0\t"Title\tBody "one\n')
    write_text("i/imdb1m-posts.txt", "1\t8\tRe\tA post\n")
    rows = load_dataset("dataset=imdb1m", "dataset.path=i").rows
    assert rows["text"].tolist() == ['"Title\nBody "one', "Re\nA post"]
    assert rows["rating"].fillna(0).tolist() == [9, 0]
    write_text("imdb62.txt", "1\t7\t9.0\t42\tTitle\tBody\n")
    with pytest.raises(UserError, match="1 to 10"):
        load_dataset("dataset=imdb62", "dataset.path=imdb62.txt")


def test_judgements_lose_numbers_quotations_and_disputed_periods():
    write_text("j.txt", 'Dixon\tcase\tIn 1931 he said "no way" twice\nRich1929-1950\tother\tDisputed\n')
    assert load_dataset("dataset=judgement", "dataset.path=j.txt").rows["text"].str.split().tolist() == [
        ["In", "he", "said", "twice"]
    ]


def test_the_chunks_of_a_file_share_a_group():
    write_text("my texts (é)/ann/long.txt", "one two three four five six", "utf-16")
    write_text("my texts (é)/bo/deep/short.md", "seven")
    write_text("my texts (é)/bo/.DS_Store", "junk")
    data = load_dataset("dataset.path=my texts (é)", "dataset.piece_words=3")
    assert data.rows["text"].tolist() == ["one two three", "four five six", "seven"]
    assert data.rows["group"].tolist() == ["ann/long.txt", "ann/long.txt", "bo/deep/short.md"]
    assert data.authors.tolist() == ["ann", "bo"]
