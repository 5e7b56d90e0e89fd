"""`predict --what rolling`: rolling attribution (Eder, 2016), for a text with several authors."""

import re
from dataclasses import replace

import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.authorship.top_authors import predict_authors
lazy from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
lazy from authorlab.display.plotting import assign_colours, create_figure, truncate_label

WORD_PATTERN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+(?:['’][^\W_]+)*")
DEFAULT_WINDOW_WORDS = 1000
STRIDES_PER_WINDOW = 4
OPENING_LENGTH = 60  # characters
MIN_PLOTTED_AUTHORS = 3
MAX_PLOTTED_AUTHORS = 8


def predict_rolling(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the top authors of each sliding window of `options.window` words in each text of `data`.

    Returns:
        The columns of `predict_authors`, with the window's one-based `first_word` and `last_word`, and its `opening`.
    """
    window_words = options.window or DEFAULT_WINDOW_WORDS
    windows = pd.DataFrame(
        [
            (text_id, *window)
            for text_id, text in zip(data.ids, data.rows["text"])
            for window in _split_windows(text, window_words)
        ],
        columns=["id", "first_word", "last_word", "text"],
    )
    window_corpus = build_corpus(windows[["text"]], TableSchema(), needs=(), known=())
    predictions = predict_authors(pipeline, window_corpus, replace(options, words=0))
    windows = windows.iloc[predictions.pop("id").to_numpy(int) - 1].reset_index(drop=True)
    openings = [" ".join(text[:OPENING_LENGTH].split()) for text in windows.pop("text")]
    return pd.concat([windows, predictions], axis=1).assign(opening=openings)


def _split_windows(text: str, window_words: int) -> list[tuple[int, int, str]]:
    """Return (first word, last word, text) of each window. The last window ends where `text` does."""
    word_offsets = [match.start() for match in WORD_PATTERN.finditer(text)]
    boundaries = [0, *word_offsets[1:], len(text)]
    last_start = max(0, len(word_offsets) - window_words)
    stride = max(1, window_words // STRIDES_PER_WINDOW)
    windows = []
    for start in [*range(0, last_start, stride), last_start]:
        stop = min(start + window_words, max(len(word_offsets), 1))
        windows.append((start + 1, stop, text[boundaries[start] : boundaries[stop]]))
    return windows


def plot_rolling(windows: pd.DataFrame) -> Figure:
    """Plot one text's rows of `predict_rolling`, with a line for each author who ranks first somewhere, or nearly."""
    has_probabilities = "probability" in windows
    value_column = "probability" if has_probabilities else "score"
    windows = windows.assign(centre=(windows["first_word"] + windows["last_word"]) / 2)
    values = windows.pivot(index="centre", columns="author", values=value_column)
    if has_probabilities:
        values = values.fillna(0)
    rank_counts = windows.value_counts(["rank", "author"]).reset_index().sort_values("rank", kind="stable")
    author_count = min(max((rank_counts["rank"] == 1).sum(), MIN_PLOTTED_AUTHORS), MAX_PLOTTED_AUTHORS)
    authors = rank_counts["author"].unique()[:author_count]
    with create_figure(f"Rolling attribution of {windows['id'].iloc[0]}", 8, 3) as figure:
        axes = figure.add_subplot()
        for author, colour in assign_colours(authors).items():
            # The leading space keeps Matplotlib from hiding a label that starts with an underscore.
            label = f" {truncate_label(author)}"
            axes.plot(values[author], color=colour, marker="." if len(values) < 60 else "", label=label)
        axes.set(xlabel="word position", ylabel=value_column, ylim=(0, 1.02) if has_probabilities else None)
        figure.legend(loc="outside right upper", frameon=False)
    return figure
