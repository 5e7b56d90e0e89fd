"""Synthetic prose, in which authors differ by their function words, and files by their topics and names."""

import numpy as np
import pandas as pd

LETTERS = list("etaoinshrdlucmpb")
PUNCTUATION = [",", ",", ".", ";", " -", "'s", "?"]


def generate_words(count, length, seed):
    rng = np.random.default_rng(seed)
    return np.array(["".join(rng.choice(LETTERS, length)) for _ in range(count)])


FUNCTION_WORDS, TOPIC_WORDS = generate_words(80, 3, 0), generate_words(2000, 6, 1)


def generate_text(author, length, seed):
    rng = np.random.default_rng([author, seed])
    frequencies = np.exp(np.random.default_rng(author).normal(0, 0.6, len(FUNCTION_WORDS))) / np.arange(
        3, 3 + len(FUNCTION_WORDS)
    )
    topic_words = [*rng.choice(TOPIC_WORDS, 60), *np.char.capitalize(generate_words(4, 5, [author, seed]))]
    function_words = rng.choice(FUNCTION_WORDS, length, p=frequencies / frequencies.sum())
    tokens = np.where(rng.random(length) < 0.6, function_words, rng.choice(topic_words, length))
    marks = np.where(rng.random(length) < 0.15, rng.choice(PUNCTUATION, length), "")
    return " ".join(f'"{word}"' if rng.random() < 0.02 else word + mark for word, mark in zip(tokens, marks))


def generate_corpus(authors, files=4, length=300):
    rows = [(f"author{author}", generate_text(author, length, file)) for author in authors for file in range(files)]
    return pd.DataFrame(rows, columns=["author", "text"])
