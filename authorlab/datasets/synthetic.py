"""Generate the texts of Table 4.3 in Seroussi's thesis, which extends an example by Steyvers and Griffiths."""

import numpy as np
import pandas as pd

# The count of each word in each of 16 texts. The topic shifts from money to rivers. The two authors alternate, and
# differ in their use of "of" and "the".
WORD_COUNTS = {
    "bank": [4, 5, 7, 7, 7, 9, 4, 6, 6, 6, 7, 6, 6, 6, 5, 4],
    "loan": [4, 7, 4, 5, 5, 4, 5, 3, 2, 4, 1, 0, 1, 0, 0, 0],
    "money": [4, 9, 5, 4, 4, 3, 6, 4, 4, 1, 3, 1, 0, 0, 0, 0],
    "of": [2, 6, 2, 5, 2, 6, 2, 5, 2, 5, 2, 5, 2, 5, 2, 5],
    "river": [0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 6, 2, 4, 5],
    "stream": [0, 0, 0, 0, 0, 0, 0, 2, 3, 3, 3, 5, 3, 5, 10, 7],
    "the": [5, 1, 5, 2, 5, 1, 5, 2, 5, 2, 5, 2, 5, 2, 5, 2],
    "to": [2] * 16,
}


def read_synthetic() -> pd.DataFrame:
    """Return the 16 texts. The source gives only word counts, so the word order is a seeded shuffle."""
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.permutation(np.repeat(list(WORD_COUNTS), counts))) for counts in zip(*WORD_COUNTS.values())]
    return pd.DataFrame({"text": texts, "author": ["Author 1", "Author 2"] * 8})
