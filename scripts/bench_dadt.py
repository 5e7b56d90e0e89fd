"""DADT's accuracy and run time with its defaults and with a long schedule, and its prediction time.

python scripts/bench_dadt.py dataset=pan11 dataset.path=DIR task.part=validation --seeds 3
python scripts/bench_dadt.py dataset=imdb62 dataset.path=DIR task.max_folds=1
"""

import argparse
import time
from tempfile import TemporaryDirectory

import pandas as pd
from timing import measure_min_seconds

import authorlab
from authorlab.datasets.load import load_corpus

# Eight chains of 800 sweeps, and 32 samples that each see a new text for 20 sweeps.
LONG_SCHEDULE = ["chains=8", "burn_in=500", "samples=4", "spacing=100", "inference_burn_in=10", "inference_sweeps=10"]
PREDICTED_TEXT_COUNT = 2000


def measure(name: str, overrides: list[str], seeds: int) -> None:
    """Print each seed's accuracy and times."""
    for seed in range(seeds):
        with TemporaryDirectory() as directory:
            wall = time.perf_counter()
            cpu = time.process_time()
            (outcome,) = authorlab.run("model=dadt", "logger=csv", *overrides, seed=seed, output_dir=directory)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            curve = pd.read_csv(f"{directory}/metrics.csv").query("name == 'log_likelihood'")["value"]
            model = outcome.model
            texts = load_corpus(outcome.job.config["dataset"]).rows["text"].head(PREDICTED_TEXT_COUNT)
            seconds_per_text = measure_min_seconds(lambda: model.predict(texts), repeats=2) / len(texts)  # noqa: B023
            accuracy = outcome.results["metrics"]["accuracy"]  # type: ignore[index]
        print(
            f"{name}, seed {seed}: accuracy {accuracy:.2f} in {wall:.0f} s ({cpu:.0f} s of CPU), "
            f"log-likelihood {curve.iloc[-1]:.3f} at check {len(curve)}; {1000 * seconds_per_text:.2f} ms per text",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--long", action="store_true", help="also run a long, fixed schedule")
    options = parser.parse_args()
    measure("defaults", options.overrides, options.seeds)
    if options.long:
        measure("long", [*options.overrides, *(f"model.{override}" for override in LONG_SCHEDULE)], options.seeds)
