"""Measure each model's time by stage and peak memory, through the CLI and the Python API, on generated reviews.

python scripts/bench_stages.py [MODEL...] [--rows 1000 100000]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import authorlab
from authorlab.config.catalog import list_options, load_option
from authorlab.core.capabilities import LikelihoodRatios

CLI_COLUMNS = ["CLI run", "load", "encode", "fit", "evaluate", "CLI MB"]
API_COLUMNS = ["API fit", "API predict", "API MB"]
WORDS_PER_TEXT = 30
VOCABULARY_SIZE = 20_000
ROWS_PER_AUTHOR = 100
EXCLUDED_MODELS = ("author_clustering", "style_change")  # these need at most 5,000 texts, and paragraphs
# Time is linear in the schedule, so a short schedule shows the same growth and does not hide the other stages.
SHORT_GIBBS_SCHEDULE = {"chains": 4, "burn_in": 50, "samples": 2, "spacing": 10}
SHORT_SCHEDULES = {
    "rdgea": {"epochs": 5},
    "dar": {"epochs": 1, "width": 32},
    "usr2vec": {"epochs": 1, "word_epochs": 1, "width": 32},
    "aut2vec": {"epochs": 1},
    "sasrec": {"optimization.epochs": 1},
}


def generate_reviews(row_count: int) -> pd.DataFrame:
    """Generate reviews in which half of the words are common, and half depend on the author and the rating."""
    rng = np.random.default_rng(row_count)
    authors = rng.integers(0, row_count // ROWS_PER_AUTHOR, row_count)
    items = rng.integers(0, row_count // 10, row_count)
    ratings = np.clip(authors % 2 + items % 3 + rng.integers(0, 3, row_count), 1, 5)
    offsets = np.arange(WORDS_PER_TEXT) % 2 * (37 * authors + ratings)[:, None]
    word_ids = (rng.zipf(1.4, (row_count, WORDS_PER_TEXT)) + offsets) % VOCABULARY_SIZE
    letters = list("etaoinshrdlucm")
    vocabulary = np.array(["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(VOCABULARY_SIZE)])
    columns = {"author": authors, "item": items, "rating": ratings, "time": rng.integers(2010, 2020, row_count)}
    return pd.DataFrame({**columns, "label": authors % 3, "text": [" ".join(text) for text in vocabulary[word_ids]]})


def generate_model_input(model_name: str, row_count: int) -> pd.DataFrame:
    """Generate reviews for a model's default task. Matching tests on the rated rows, so only a tenth are rated."""
    reviews = generate_reviews(row_count)
    if load_option("model", model_name)["usual"]["task"] == "matching":
        reviews["rating"] = reviews["rating"].where(reviews.index % 10 == 0)
    return reviews


def build_overrides(model_name: str) -> list[str]:
    """Return the overrides for a short schedule, one fold, and an encoder that needs no download."""
    config = load_option("model", model_name)
    schedule = SHORT_GIBBS_SCHEDULE if "burn_in" in config else SHORT_SCHEDULES.get(model_name, {})
    overrides = [f"model.{key}={value}" for key, value in schedule.items()]
    if "max_folds" in load_option("task", config["usual"]["task"]):
        overrides.append("task.max_folds=1")
    if config["usual"]["encoder"] == "minilm":
        overrides.append("encoder=lsa")
    return overrides


def measure_cli(model_name: str, file: Path) -> dict[str, float]:
    """Return the values of `CLI_COLUMNS` for one `authorlab run`."""
    output_directory = file.with_name(f"{model_name}-{file.stem}")
    arguments = [f"model={model_name}", f"dataset.path={file}", "logger=none", f"output_dir={output_directory}"]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "authorlab", "run", *arguments, *build_overrides(model_name)], stdout=subprocess.DEVNULL
    )
    peak_megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    total_seconds = time.perf_counter() - start
    stage_seconds = json.loads((output_directory / "results.json").read_text())["seconds"].values()
    return dict(zip(CLI_COLUMNS, [total_seconds, *stage_seconds, peak_megabytes], strict=True))


def measure_api(model_name: str, file: Path) -> dict[str, float]:
    """Return the values of `API_COLUMNS`: a fit, then predictions for a tenth of the rows or an export of authors."""
    frame = pd.read_csv(file)
    start = time.perf_counter()
    model = authorlab.model(model_name, *build_overrides(model_name)).fit(frame)
    fit_end = time.perf_counter()
    if model.pipeline.capabilities == ["author_vectors"]:
        model.export("authors")
    elif model.pipeline.provides(LikelihoodRatios):
        model.predict(frame[::10], known=frame["text"][:5].tolist())
    else:
        model.predict(frame[::10])
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return dict(zip(API_COLUMNS, [fit_end - start, time.perf_counter() - fit_end, peak_megabytes], strict=True))


def main() -> None:
    """Print a Markdown table with one row per model."""
    parser = argparse.ArgumentParser(description=__doc__)
    default_models = [name for name in list_options("model") if name not in EXCLUDED_MODELS]
    parser.add_argument("models", nargs="*", default=default_models)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000])
    parser.add_argument("--stages", action="store_true", help="also show the CLI's time by stage")
    options = parser.parse_args()
    columns = [*(CLI_COLUMNS if options.stages else CLI_COLUMNS[:1]), *API_COLUMNS]
    print(f"| model | {' | '.join(columns)} |")
    print("|---" * (1 + len(columns)) + "|")
    # Each API run is forked from a process that has done its imports, as a notebook has.
    context = get_context("forkserver")
    context.set_forkserver_preload(["authorlab.notebook", "authorlab.core.training.networks", "numba"])
    with TemporaryDirectory() as directory, context.Pool(1, maxtasksperchild=1) as pool:
        for model_name in options.models:
            results = []
            for row_count in options.rows:
                file = Path(directory) / f"{row_count}.csv"
                generate_model_input(model_name, row_count).to_csv(file, index=False)
                results.append(measure_cli(model_name, file) | pool.apply(measure_api, (model_name, file)))
            cells = [" / ".join(f"{row[name]:.{int(row[name] < 50)}f}" for row in results) for name in columns]
            print(f"| `{model_name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
