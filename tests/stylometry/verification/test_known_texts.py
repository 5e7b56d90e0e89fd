"""The verifier's ratio under short, duplicated, overlapping and differently packaged known texts."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import authorlab
from tests.stylometry.synthetic import generate_corpus, generate_text

KNOWN = [generate_text(50, 300, seed) for seed in range(4)]
QUESTIONED = [generate_text(50, 300, 9), generate_text(51, 300, 9)]


@pytest.fixture(scope="module")
def verifier():
    return authorlab.model("verifier").fit(generate_corpus(range(16)))


def compute_ratios(model, known, questioned=QUESTIONED):
    return model.predict(questioned, known=known)["log10_lr"].to_numpy()


@pytest.mark.parametrize(("note_count", "word_count"), [(8, 3), (300, 3), (10, 30), (5, 0)])
def test_short_known_texts_barely_change_the_ratio(verifier, note_count, word_count):
    notes = [generate_text(50, word_count, 100 + seed) if word_count else "" for seed in range(note_count)]
    np.testing.assert_allclose(compute_ratios(verifier, notes + KNOWN), compute_ratios(verifier, KNOWN), atol=0.1)


def test_short_known_texts_alone_give_no_support(verifier):
    notes = [generate_text(50, 3, seed) for seed in range(200)]
    assert np.abs(compute_ratios(verifier, notes)).max() < 0.1


def test_duplicate_known_and_reference_texts_change_nothing(verifier):
    expected = compute_ratios(verifier, KNOWN[:2])
    np.testing.assert_array_equal(compute_ratios(verifier, KNOWN[:2] + KNOWN[:1] * 5), expected)
    duplicated = authorlab.model("verifier").fit(pd.concat([generate_corpus(range(16))] * 3))
    assert duplicated.pipeline.model.calibration_.bound == verifier.pipeline.model.calibration_.bound


@pytest.mark.parametrize("copy", [QUESTIONED[1].upper(), QUESTIONED[1][:600], f"Preface. {QUESTIONED[1]} The end."])
def test_a_questioned_text_is_not_compared_with_its_copy(verifier, copy):
    assert compute_ratios(verifier, [*KNOWN, copy])[1] == compute_ratios(verifier, KNOWN)[1] < -0.7
    assert compute_ratios(verifier, [copy])[1] == 0


def test_directories_and_archives_give_one_row_per_suspect(verifier):
    for author, name in {50: "ann", 51: "bob"}.items():
        Path("suspects", name).mkdir(parents=True)
        for seed, title in enumerate(["letter_1", "essay_1", "diary"]):
            Path("suspects", name, f"{title}.txt").write_text(generate_text(author, 300, seed))
    shutil.make_archive("suspects", "zip", ".", "suspects")
    expected = verifier.predict(QUESTIONED, known=[Path("suspects")])
    assert expected["author"].tolist() == ["ann", "bob"] * 2
    for known in ([Path("suspects.zip")], [Path("suspects/ann"), Path("suspects/bob")]):
        pd.testing.assert_frame_equal(verifier.predict(QUESTIONED, known=known), expected)
    np.testing.assert_allclose(compute_ratios(verifier, [Path("suspects/ann")]), expected["log10_lr"][::2], atol=2e-4)


def test_a_constant_ngram_kind_does_not_make_the_ratio_depend_on_the_batch():
    def strip_shapes(text):
        return " ".join("".join(filter(str.isalpha, word)) or "a" for word in text.lower().split()[:250])

    texts = generate_corpus(range(12))
    model = authorlab.model("verifier").fit(texts.assign(text=texts["text"].map(strip_shapes)))
    known, questioned = list(map(strip_shapes, KNOWN)), strip_shapes(QUESTIONED[0])
    ratios = [compute_ratios(model, known, [questioned, *batch])[0] for batch in ([], QUESTIONED, [questioned * 30])]
    assert np.ptp(ratios) < 1e-3
