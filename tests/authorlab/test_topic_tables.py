import numpy as np
import pandas as pd
import pytest

import authorlab

SUBJECTS = ["roses soil seeds compost", "goal striker league referee"]
SHORT = {"burn_in": 60, "samples": 1, "chains": 1}


def generate_posts():
    """Ann writes long texts, on gardens until 2012 and on football since. Five others write short ones on gardens."""
    rng = np.random.default_rng(0)
    rows = [
        (author, year, " , ".join(rng.choice(SUBJECTS[author == "ann" and year > 2012].split(), length)))
        for author, length in {"ann": 50, **dict.fromkeys("bcdef", 10)}.items()
        for year in range(2010, 2016)
        for _ in range(3)
    ]
    return pd.DataFrame(rows, columns=["author", "time", "text"])


def test_shares_are_of_tokens_overall_and_over_time():
    frame = generate_posts()
    frame["text"] = frame["text"].str.replace(" ,", "")
    model = authorlab.model("lda", doc_topics=2, **SHORT).fit(frame)
    football = model.export("topics", words=4).sort_values("share").iloc[0]
    assert set(football["words"].split(", ")) == set(SUBJECTS[1].split()) == set(football["example_1"].split()[:-1])
    assert football["share"] == pytest.approx(0.25, abs=0.01)  # a twelfth of the texts
    shares = model.export("topics_over_time").set_index(["author", "period"])[football["topic"]]
    np.testing.assert_allclose(shares["(everyone)"], [0, 0, 0, 0.5, 0.5, 0.5], atol=0.02)
    np.testing.assert_allclose(shares["ann"], [0, 0, 0, 1, 1, 1], atol=0.02)


def test_document_topics_have_a_share_and_no_punctuation_is_shown():
    model = authorlab.model("dadt", doc_topics=2, author_topics=2, **SHORT).fit(generate_posts())
    table = model.export("topics", words=20)
    assert table["share"].sum() == pytest.approx(1) and table["share"][:2].sum() > 0.05
    assert all(word.isalpha() for cell in [*table["words"], *table["distinctive_words"]] for word in cell.split(", "))
    model.save("m")
    with pytest.raises(authorlab.UserError, match="--data"):
        authorlab.load("m").export("topics_over_time")
    assert len(authorlab.load("m").export("topics_over_time", data=generate_posts())) == 7 * 6
