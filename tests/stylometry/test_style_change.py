"""Style-change detection, on synthetic documents whose changes are known."""

import json
import re
import textwrap
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import f1_score

import authorlab
from authorlab.analysis.paragraphs import split_paragraphs
from authorlab.cli import main
from stylometry.style_change.windows import TokenizedDocument
from tests.stylometry.unlabelled import sample_texts


def generate_labelled_documents(document_count):
    rng = np.random.default_rng(0)
    rows = []
    for index in range(document_count):
        changes = rng.integers(2, size=4)
        authors = (np.append(0, changes.cumsum()) + index).tolist()
        rows.append(("\n".join(sample_texts(authors, 50, index)), json.dumps(changes.tolist())))
    return pd.DataFrame(rows, columns=["text", "style_changes"])


@pytest.mark.parametrize("separator", ["\n", "\n\n", "\n  "])
def test_hard_wrapping_does_not_change_the_paragraphs(separator):
    paragraphs = ["word " * count + "end." for count in (45, 60, 31)]
    assert split_paragraphs(separator.join(paragraphs)) == paragraphs
    assert split_paragraphs(separator.join(map(textwrap.fill, paragraphs))) == paragraphs


@pytest.mark.parametrize("authors", [[0] * 40, [0] * 15 + [1] * 25, [0] * 15 + [1] * 10 + [0] * 15])
def test_changes_are_found_without_labels(authors):
    text = re.sub(r"\w+t\b", r"\g<0>ion", "\n".join(sample_texts(authors, 250)))  # half of the words become long
    documents = pd.DataFrame({"text": [text]})
    table = authorlab.model("style_change").fit(documents).predict(documents)
    expected = (np.diff(authors) != 0).tolist()
    assert table["change"].tolist() == expected
    assert (table["probability"] > 0.5).tolist() == expected


def test_a_pan_collection_is_learned_scored_and_drawn_through_the_cli():
    for index, (text, changes) in enumerate(generate_labelled_documents(240).to_numpy()):
        directory = Path("level", "train" if index < 200 else "validation")
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"problem-{index}.txt").write_text(text)
        (directory / f"truth-problem-{index}.json").write_text(f'{{"changes": {changes}}}')
    (outcome,) = authorlab.run("model=style_change", "dataset=pan", "dataset.path=level", "logger=none")
    table = outcome.predictions
    assert len(table) == 40 * 4
    expected = 100 * f1_score(table["true_change"], table["change"], average="macro")
    assert outcome.metrics["macro_f1"].item() == pytest.approx(expected)
    assert expected > 90
    assert main(["predict", str(outcome.folder), "level/validation/problem-200.txt", "--out", "changes.html"]) == 0
    assert 'alt="style changes' in Path("changes.html").read_text()


def test_labels_must_match_the_paragraphs():
    with pytest.raises(authorlab.UserError, match="between its 2 paragraphs"):
        authorlab.model("style_change").fit(pd.DataFrame({"text": ["one\ntwo"], "style_changes": ["[0, 1]"]}))


@pytest.mark.parametrize("encoder", ["paragraphs", "minilm"])
def test_a_tuned_transformer_is_trained_saved_and_loaded(tiny_bert, encoder):
    documents = generate_labelled_documents(30)
    overrides = [f"encoder={encoder}", "encoder.tune=true", f"encoder.model={tiny_bert}", "encoder.precision=float32"]
    model = authorlab.model("style_change", *overrides).fit(documents)
    assert np.ptp(model.pipeline.encoder.weights_["head.weight"][0, -16:]) > 0  # these start at zero
    model.save("model")
    pd.testing.assert_frame_equal(authorlab.load("model").predict(documents), model.predict(documents))
    with pytest.raises(authorlab.UserError, match="needs labels"):
        model.fit(documents[["text"]])


def test_window_features_equal_their_definition():
    paragraphs = ["Then Ann saw a cat, a big cat.", "So Ann left.", "Then the elephant saw Bob, the elephant left."]
    document = TokenizedDocument.from_paragraphs(paragraphs, short_word_length=4)
    left, right = (Counter(re.findall(r"\w+|\S", text.lower())) for text in (paragraphs[0], " ".join(paragraphs[1:])))
    fraction = left.total() / (left + right).total()
    divergences, overlaps = [], []
    for tokens in ([",", "."], ["ann"], ["then", "saw", "a", "cat", "left", "the"], ["elephant"]):
        excess = variance = overlap = expected_overlap = 0
        for token in tokens:
            count = left[token] + right[token]
            null = binom(count, fraction)
            values = np.log1p((np.arange(count + 1) - null.mean()) ** 2 / null.var())
            probabilities = null.pmf(np.arange(count + 1))
            excess += values[left[token]] - probabilities @ values
            variance += probabilities @ values**2 - (probabilities @ values) ** 2
            overlap += np.log(count) * (0 < left[token] < count)
            expected_overlap += np.log(count) * probabilities[1:-1].sum()
        divergences.append(excess / np.sqrt(variance + 0.5))
        overlaps.append(np.log((overlap + 1) / (expected_overlap + 1)))
    size = np.sqrt(fraction * right.total() / 100)
    expected = [*divergences, *np.sqrt(size) * np.array(overlaps), size]
    np.testing.assert_allclose(document.compute_features(0, 3, [100])[0, 0], expected)


def test_documents_with_few_or_no_tokens_have_no_change():
    documents = pd.DataFrame({"text": ["one", "one\ntwo", "_\nword\n_", "_\n_"]})
    table = authorlab.model("style_change").fit(documents).predict(documents)
    assert len(table) == 4 and table["probability"].between(0, 0.5).all() and not table["change"].any()
