"""Metrics of a clustering against true classes."""

import numpy as np
import pandas as pd


def compute_bcubed(true_labels: np.ndarray, clusters: np.ndarray) -> tuple[float, float, float]:
    """Return the BCubed F1, precision and recall (Bagga and Baldwin, 1998), as fractions.

    An item's precision is the fraction of its cluster that has its class, and its recall is the fraction of its class
    that is in its cluster. F1 is the harmonic mean of their means.
    """
    class_codes = pd.factorize(true_labels)[0]
    cluster_codes = pd.factorize(clusters)[0]
    pair_codes = pd.factorize(class_codes * len(clusters) + cluster_codes)[0]
    overlaps = np.bincount(pair_codes)[pair_codes]
    precision = float(np.mean(overlaps / np.bincount(cluster_codes)[cluster_codes]))
    recall = float(np.mean(overlaps / np.bincount(class_codes)[class_codes]))
    return 2 * precision * recall / (precision + recall), precision, recall
