"""The ratio's interval, note and report, and its behaviour under a shared topic or genre."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from tests.stylometry.synthetic import TOPIC_WORDS, generate_corpus, generate_text, generate_words


def add_topic(text, words):
    """Replace every third word of `text` by one of `words`."""
    tokens = np.array(text.split(), object)
    tokens[::3] = np.random.default_rng(len(text)).choice(words, len(tokens[::3]))
    return " ".join(tokens)


@pytest.fixture(scope="module")
def verifier():
    return authorlab.model("verifier").fit(generate_corpus(range(16)))


def test_the_interval_contains_the_ratio_and_short_texts_approach_one(verifier):
    texts = [generate_text(author, length, 9) for author in (50, 51) for length in (300, 20, 2)]
    table = verifier.predict(texts, known=[generate_text(50, 300, seed) for seed in range(3)])
    assert (table["log10_lr_low"] <= table["log10_lr"]).all() and (table["log10_lr"] <= table["log10_lr_high"]).all()
    assert (table["log10_lr_low"] < table["log10_lr_high"]).any()
    magnitudes = table["log10_lr"].abs().to_numpy().reshape(2, 3)
    assert (magnitudes[:, 0] > magnitudes[:, 1]).all() and (magnitudes[:, 2] < 0.3).all()


@pytest.mark.parametrize("words", [TOPIC_WORDS[:20], generate_words(20, 7, 5)])
def test_a_shared_topic_does_not_support_the_same_author(verifier, words):
    known = [add_topic(generate_text(50, 300, seed), words) for seed in range(3)]
    table = verifier.predict([add_topic(generate_text(author, 300, 9), words) for author in range(51, 61)], known=known)
    assert table["log10_lr"].max() < 0.3
    assert table.loc[table["log10_lr"] == 0, "note"].str.contains("reference").all()


def test_the_report_has_the_distributions_the_passages_and_the_reference(verifier):
    verifier.save("verifier")
    Path("known.txt").write_text(generate_text(50, 400, 0))
    Path("questioned.txt").write_text(f"<b>{generate_text(50, 400, 1)}")
    assert main(["predict", "verifier", "questioned.txt", "--known", "known.txt", "--out", "case.html"]) == 0
    page = Path("case.html").read_text()
    for expected in ("different author, same topic", "The passages that weigh most", "64 chunks by 16 authors"):
        assert expected in page
    assert "<b>" not in page


def test_a_series_by_another_author_is_not_verified(real_data):
    files = sorted((real_data / "oz/reference").glob("*/*.txt"))
    reference = pd.DataFrame(
        [(file.parent.name, file.read_text()[:16_000]) for file in files], columns=["author", "text"]
    )
    model = authorlab.model("verifier", "model.calibration.draw_count=50").fit(reference)
    assert model.predict([real_data / "oz/thompson"], known=[real_data / "oz/baum"])["log10_lr"].max() < 1
