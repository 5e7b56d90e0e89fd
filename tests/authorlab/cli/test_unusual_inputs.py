"""Unusual texts, paths and file systems."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.encoders.sentence.vector_cache import encode_with_cache
from tests.synthetic import run_job

SCRIPTS = {
    "russian": ("кошка спит дома тихо", "поезд едет быстро ночью"),
    "arabic": ("القطة تنام في البيت", "القطار يسير بسرعة ليلا"),
    "chinese": ("猫 在家 安静 睡觉", "火车 夜里 飞快 行驶"),
}


@pytest.mark.parametrize("model", ["model=ensemble", "model=kdgea encoder=lsa"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_four_word_texts_in_any_script_from_an_awkward_path(script, model):
    rng, space = np.random.default_rng(0), "" if script == "chinese" else " "
    rows = [
        (words[:5], year, space.join(rng.choice(words.split(), 4)))
        for words in SCRIPTS[script]
        for year in [2001, 2002, 2003] * 5
    ]
    Path("mes données (1), [v2]").mkdir()
    pd.DataFrame(rows, columns=["author", "year", "text"]).to_csv("mes données (1), [v2]/t.csv", index=False)
    results = run_job("dataset.path=mes données (1), [v2]/t.csv", *model.split(), "task=attribution", "task.folds=3")
    assert results["metrics"]["accuracy"] == 100


def test_a_text_of_a_million_words_is_attributed():
    texts = pd.DataFrame({"author": ["a", "b"] * 3, "text": ["red fox runs", "blue whale swims"] * 3})
    assert authorlab.model("ensemble").fit(texts).predict(["blue whale " * 500_000])["author"].tolist() == ["b"]


def test_two_jobs_fill_one_cache_at_once():
    both_encoding, texts = Barrier(2, timeout=60), [str(index) for index in range(200)]

    def encode(missing):
        both_encoding.wait()
        for position, text in enumerate(missing):
            yield [position], np.array([[float(text)]], np.float32)

    with ThreadPoolExecutor(2) as pool:
        for vectors in pool.map(lambda _: encode_with_cache("m", texts, encode), range(2)):
            assert vectors[:, 0].tolist() == list(range(200))


def test_a_cache_cut_inside_its_last_page_is_rebuilt():
    def encode(missing):
        yield range(len(missing)), np.ones((len(missing), 300), np.float32)

    encode_with_cache("m", list("abcdefgh"), encode)
    (file,) = Path("cache").rglob("*.sqlite")
    file.write_bytes(file.read_bytes()[:-700])
    assert encode_with_cache("m", list("abcdefgh"), encode).all()


@pytest.mark.usefixtures("minilm")
def test_a_downloaded_model_needs_no_network(monkeypatch):
    from authorlab.encoders.sentence.transformer import load_transformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    attempts = []

    def raise_network_error(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr("socket.getaddrinfo", raise_network_error)
    assert load_transformer(name, "cpu").encode(["text"]).shape == (1, 384)
    assert not attempts


def test_a_model_is_saved_where_modes_cannot_change(monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError

    monkeypatch.setattr("shutil.copymode", raise_permission_error)
    authorlab.model("majority").fit(pd.DataFrame({"author": ["a"]})).save("m")
    assert authorlab.load("m").authors.tolist() == ["a"]
