"""Ablate `recommender` by component on validation data, and print a Markdown table.

    python scripts/ablate_recommender.py DATA_DIRECTORY [--seeds 2]

The directory holds ml-1m/, ml-latest-small/ and beauty/ (reviews.csv and items.csv). A cell is the change in
nDCG@10 × 100 without the component, with the standard error of the paired difference over users.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from authorlab.config.instantiation import instantiate
from authorlab.core.context import build_context
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs

ABLATIONS = {
    "EASE": ["features.ease_items=0"],
    "Latent-factor scores": ["features.factor_bands=[]", "features.recent_rank=0"],
    "Factor bands": ["features.factor_bands=[128]"],
    "Recency-weighted factor scores": ["features.recent_rank=0"],
    "Factors predicted from text": ["features.text_factors=false"],
    "Recency weighting": ["features.recency_spans=[]"],
    "Item trends": ["features.trend_spans=[]"],
    "Co-occurrence neighbours": ["neighbors.cooccurrence_count=0"],
    "Transition neighbours": ["neighbors.transition_count=0"],
    "Text neighbours": ["neighbors.text_count=0"],
    "Retrieval by neighbours": ["retrieval.neighbor_candidates=0"],
    "Retrieval by text": ["retrieval.text_candidates=0"],
    "Hidden layer": ["reranker.hidden_units=0"],
    "Simulated new users": ["validation.new_user_fraction=0"],
    "Random negatives": ["validation.random_negatives=0"],
}


def get_benchmarks(directory: Path) -> dict[str, list[str]]:
    """Return the overrides of each benchmark, by name."""
    small = ["dataset=movielens", f"dataset.path={directory}/ml-latest-small", "task.liked=4"]
    large = ["dataset=movielens", f"dataset.path={directory}/ml-1m", "task.liked=4", "task.core=10"]
    beauty = [f"dataset.path={directory}/beauty/reviews.csv", f"dataset.items_path={directory}/beauty/items.csv"]
    return {
        "ml-latest-small": [*small, "task.holdout=latest"],
        "beauty": [*beauty, "task.holdout=latest"],
        "ml-1m": large,
    }


def run_ablations(overrides: list[str], seed_count: int) -> list[str]:
    """Return one benchmark's column: the default model's nDCG@10 × 100, then each ablation's change in it."""
    overrides = ["model=recommender", "task.part=validation", *overrides]
    config = plan_jobs(overrides)[0].config
    data = load_corpus(config["dataset"], config["task"]["columns"])
    variants = [[], *ABLATIONS.values()]
    results: list[list[pd.Series]] = [[] for _ in variants]
    for seed in range(seed_count):
        task = instantiate(plan_jobs([*overrides, f"seed={seed}"])[0].config["task"], "task")
        fold = next(task.split(data))
        for variant, scores in zip(variants, results):
            config = plan_jobs([*overrides, f"seed={seed}", *(f"model.{item}" for item in variant)])[0].config
            (evaluation,) = task.evaluate(Pipeline(config).fit(fold.train, build_context(config)), fold).values()
            scores.append(100 * evaluation.predictions.set_index("id")["ndcg_at_10"])
    baseline, *ablated = (pd.concat(scores).groupby(level=0).mean() for scores in results)
    differences = [scores - baseline for scores in ablated]
    return [f"{baseline.mean():.2f}", *(f"{np.mean(change):+.2f} ± {change.sem():.2f}" for change in differences)]


def main() -> None:
    """Run the benchmarks that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", nargs="+", help="the benchmarks to run; by default all")
    options = parser.parse_args()
    columns = {
        name: run_ablations(overrides, options.seeds)
        for name, overrides in get_benchmarks(options.directory).items()
        if not options.only or name in options.only
    }
    labels = ["Nothing (nDCG@10 × 100) |", *(f"{name} | `{' '.join(keys)}`" for name, keys in ABLATIONS.items())]
    print("| Removed | `model.` |", " | ".join(columns), "|")
    print("|---" * (2 + len(columns)) + "|")
    for label, *cells in zip(labels, *columns.values()):
        print("|", " | ".join([label, *cells]), "|")


if __name__ == "__main__":
    main()
