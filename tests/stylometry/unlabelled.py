"""Synthetic authors, who differ in their frequencies of one vocabulary."""

from itertools import product

import numpy as np

WORDS = ["".join(letters) for letters in product("bdfklmnprs", "aeiou", ("", "t", "ng", "st,"))]


def sample_texts(authors, word_count=800, seed=0):
    """Return a text by each of the numbered `authors`."""
    rng = np.random.default_rng(seed)
    distributions = {author: np.random.default_rng(author).dirichlet(np.full(len(WORDS), 0.5)) for author in authors}
    return [" ".join(rng.choice(WORDS, word_count, p=distributions[author])) + "." for author in authors]
