"""Test the verifier on random and same-topic negatives: python scripts/check_verification.py DATASET_OVERRIDES...

The authors are split in two, and each half is the other's reference. A draw takes three known texts from different
files of one tested author, and questions (a) a text from a fourth file, (b) a random text by another tested author and
(c) one of the ten such texts nearest in topic.
"""

import argparse
from typing import cast

import numpy as np
import pandas as pd
from omegaconf import OmegaConf
from sklearn.feature_extraction.text import TfidfVectorizer

import authorlab
from authorlab.config.composition import compose_config
from authorlab.core.capabilities import LikelihoodRatios
from authorlab.core.corpus import Corpus
from authorlab.datasets.load import load_corpus
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.metrics.verification import compute_cllr
from authorlab.splits.duplicates import drop_duplicate_texts
from authorlab.splits.groups import get_group_ids
from authorlab.splits.trials import assign_claimed_authors
from stylometry.chunks import get_first_indices

KNOWN_COUNT = 3
NEIGHBOUR_COUNT = 10
TRIAL_KINDS = ["same", "random", "topic"]


def sample_texts(data: Corpus, author_count: int, text_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the `author`, `text` and `group` of a sample of the authors who have enough files."""
    authors = data.authors[get_first_indices(data.authorship)]
    texts = pd.DataFrame({"author": authors, "text": data.rows["text"].to_numpy(), "group": get_group_ids(data)})
    texts = texts.sample(frac=1, random_state=rng).groupby("author").head(text_count)
    texts = texts[texts.groupby("author")["group"].transform("nunique") > KNOWN_COUNT]
    return texts[texts["author"].isin(rng.permutation(texts["author"].unique())[:author_count])]


def draw_trials(texts: pd.DataFrame, draw_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return one row of positions in `texts` per draw: the known texts, then a text for each of `TRIAL_KINDS`."""
    topics = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(texts["text"])
    texts = texts.reset_index(drop=True)
    draws = []
    for author in np.resize(texts["author"].unique(), draw_count):
        is_own = texts["author"] == author
        own = texts[is_own].sample(frac=1, random_state=rng).drop_duplicates("group").index[: KNOWN_COUNT + 1]
        others = np.flatnonzero(~is_own)
        cosines = (topics[others] @ topics[own[:KNOWN_COUNT]].T).toarray().sum(axis=1)
        draws.append([*own, rng.choice(others), rng.choice(others[np.argsort(-cosines)[:NEIGHBOUR_COUNT]])])
    return np.array(draws)


def compute_ratios(reference: pd.DataFrame, tested: pd.DataFrame, draws: np.ndarray) -> np.ndarray:
    """Fit to `reference`, and return the log₁₀ ratios of `draws`, which are rows of `tested`, as (draws, kinds)."""
    verifier = authorlab.model("verifier").fit(reference)
    rows, draws = np.unique(draws, return_inverse=True)
    data = build_corpus(tested.iloc[rows][["text"]].reset_index(drop=True), TableSchema(), needs=(), known=())
    names = pd.Index(np.arange(len(draws)).astype(str))
    known = assign_claimed_authors(data, draws[:, :KNOWN_COUNT].ravel(), names.repeat(KNOWN_COUNT))
    questioned = assign_claimed_authors(data, draws[:, KNOWN_COUNT:].ravel(), names.repeat(len(TRIAL_KINDS)))
    return verifier.pipeline.call(LikelihoodRatios.likelihood_ratios, questioned, known).reshape(len(draws), -1)


def main() -> None:
    """Print Cllr with either kind of negative, and the fraction of same-topic negatives at a ratio of 10 or more."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="+", help="the data set, as in dataset=imdb62 dataset.path=imdb62/")
    parser.add_argument("--authors", type=int, default=100, help="the maximum number of authors")
    parser.add_argument("--texts", type=int, default=150, help="the maximum number of texts per author")
    parser.add_argument("--draws", type=int, default=200, help="the number of draws per half")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    config = compose_config(["model=verifier", *arguments.overrides])
    data = drop_duplicate_texts(load_corpus(cast(dict, OmegaConf.to_container(config.dataset, resolve=True))))
    texts = sample_texts(data, arguments.authors, arguments.texts, rng)
    is_first_half = texts["author"].isin(rng.permutation(texts["author"].unique())[::2])
    halves = []
    for is_tested in (is_first_half, ~is_first_half):
        draws = draw_trials(texts[is_tested], arguments.draws, rng)
        halves.append(compute_ratios(texts[~is_tested], texts[is_tested], draws))
    same, random, topic = np.concatenate(halves).T
    is_same = np.arange(2 * len(same)) < len(same)
    random_cllr, topic_cllr = (compute_cllr(np.append(same, negatives), is_same) for negatives in (random, topic))
    print(
        f"{texts['author'].nunique()} authors; Cllr {random_cllr:.2f} with random and {topic_cllr:.2f} with same-topic "
        f"negatives, of which {np.mean(topic >= 1):.1%} reach 10; {np.mean(same == 0):.1%} of same-author ratios are 1"
    )


if __name__ == "__main__":
    main()
