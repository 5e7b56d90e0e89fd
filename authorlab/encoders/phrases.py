"""Multi-word expressions. A phrase becomes one token, spelled as its words joined by spaces."""

import numpy as np
import pandas as pd

from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.jit import njit


def find_phrases(tokens: Tokens, min_count: int, min_npmi: float, pass_count: int) -> list[str]:
    """Find collocations by repeatedly joining adjacent pairs.

    Args:
        tokens: The training texts.
        min_count: The minimum number of occurrences of a pair.
        min_npmi: The minimum normalised pointwise mutual information of a pair.
        pass_count: The number of passes. A phrase has at most 2^`pass_count` words.

    Returns:
        The phrases, sorted.
    """
    phrases: list[str] = []
    for _ in range(pass_count):
        joined = join_phrases(tokens, phrases)
        vocabulary = joined.words.tolist()
        is_word = np.array([word[0].isalpha() for word in vocabulary], bool)
        first_ids = joined.ids[:-1].astype(np.int64)
        second_ids = joined.ids[1:]
        crosses_texts = np.isin(np.arange(1, len(joined.ids)), joined.starts)
        mask = is_word[first_ids] & is_word[second_ids] & ~crosses_texts
        pairs, counts = np.unique(first_ids[mask] * len(vocabulary) + second_ids[mask], return_counts=True)
        left, right = np.divmod(pairs[counts >= min_count], len(vocabulary))
        joint = counts[counts >= min_count] / len(joined.ids)
        marginal = np.bincount(joined.ids, minlength=len(vocabulary)) / len(joined.ids)
        is_phrase = np.log(joint / (marginal[left] * marginal[right])) >= -min_npmi * np.log(joint)
        new_phrases = {f"{vocabulary[a]} {vocabulary[b]}" for a, b in zip(left[is_phrase], right[is_phrase])}
        phrases = sorted(new_phrases.union(phrases))
    return phrases


def join_phrases(tokens: Tokens, phrases: list[str]) -> Tokens:
    """Replace the longest of `phrases` at each position of `tokens`, from the left. They extend the vocabulary."""
    if not phrases:
        return tokens
    word_indices = {word: index for index, word in enumerate(tokens.words)}
    word_count = len(tokens.words)
    trie_edges: dict[int, int] = {}  # node × word_count + word → node
    phrase_by_node: dict[int, int] = {}
    for phrase_index, phrase in enumerate(phrases):
        if all(word in word_indices for word in phrase.split()):
            node = 0
            for word in phrase.split():
                node = trie_edges.setdefault(node * word_count + word_indices[word], len(trie_edges) + 1)
            phrase_by_node[node] = word_count + phrase_index
    edge_keys = np.array(sorted(trie_edges), np.int64)
    edge_targets = np.array([trie_edges[key] for key in edge_keys], np.int64)
    node_phrases = np.array([phrase_by_node.get(node, -1) for node in range(len(trie_edges) + 1)])
    ids, offsets = _match_trie(tokens.ids, tokens.starts, word_count, edge_keys, edge_targets, node_phrases)
    words = pd.Index([*tokens.words, *phrases], dtype=str)
    return Tokens(words, np.zeros(len(words), bool), ids, offsets)


@njit
def _match_trie(
    ids: np.ndarray,
    offsets: np.ndarray,
    word_count: int,
    edge_keys: np.ndarray,
    edge_targets: np.ndarray,
    node_phrases: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the longest phrase at each position of `ids` with its id, and return the new ids and offsets."""
    output = np.empty_like(ids)
    output_offsets = np.zeros_like(offsets)
    length = 0
    for text in range(len(offsets) - 1):
        start = offsets[text]
        while start < offsets[text + 1]:
            output[length] = ids[start]
            next_start = start + 1
            node = 0
            for position in range(start, offsets[text + 1]):
                key = node * word_count + ids[position]
                edge = np.searchsorted(edge_keys, key)
                if edge == len(edge_keys) or edge_keys[edge] != key:
                    break
                node = edge_targets[edge]
                if node_phrases[node] >= 0:
                    output[length] = node_phrases[node]
                    next_start = position + 1
            start = next_start
            length += 1
        output_offsets[text + 1] = length
    return output[:length], output_offsets
