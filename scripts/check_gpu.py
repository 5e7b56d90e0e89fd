"""Check each GPU path against the CPU.

Usage: python scripts/check_gpu.py [--simulate] [--jobs N] [STEP...]

Each step runs in its own process, so that a failure does not stop the others, and all results go into one summary.
`--simulate` takes the same code paths without a GPU, in Triton's interpreter and on tiny data.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, partialmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
lazy import bench_gpu
lazy import pytorch_lightning as pl
lazy import torch
lazy from bench_ratings import build_rating_matrix
lazy from bench_stages import generate_reviews
lazy from transformers import BertConfig, BertModel, BertTokenizer

import authorlab
from authorlab.utils import devices
from authorlab.utils.timing import record_gpu_use
lazy from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
lazy from recsys.ratings import mf

ROOT = Path(__file__).resolve().parents[1]
SUMMARY_PATH = Path("runs/gpu-summary.md")
STEP_TIMEOUT_SECONDS = 600
KERNEL_TESTS = [
    "tests/dgea/test_kalman.py",
    "tests/recsys/test_sgd.py",
    "tests/recsys/test_minibatch_sgd.py",
    "tests/topicmodels/test_gibbs_gpu.py",
    "tests/topicmodels/test_topic_models.py",
]
MOCK_GPU = "cpu:0"  # differs from "cpu", so it selects the GPU code paths, which PyTorch then runs on the CPU
PREDICT_SCRIPT = "import authorlab, pandas; authorlab.load('gpu').predict(pandas.read_csv('in.csv')).to_csv('out.csv')"


@dataclass(frozen=True)
class Comparison:
    """A job that runs on both devices.

    Attributes:
        overrides: The job's overrides.
        simulation_overrides: Further overrides that shorten the job under `--simulate`.
        tolerance: The maximum difference between the two devices in the first metric.
    """

    overrides: str
    simulation_overrides: str
    tolerance: float


COMPARISONS = {
    "kdgea": Comparison("model=kdgea encoder=lsa", "encoder.dimensions=2 model.iterations=2", 0.05),
    "rdgea": Comparison("model=rdgea encoder=lsa model.epochs=5", "encoder.dimensions=2", 1.0),
    "dadt": Comparison(
        "model=dadt model.chains=2 task.max_folds=1", "model.chains=1 model.burn_in=1 model.author_topics=2", 2.0
    ),
    "mf": Comparison("model=mf model.epochs=100 task.max_folds=1", "model.epochs=1", 0.005),
    "minibatch": Comparison("model=mf model.batch_size=512 task.max_folds=1", "model.epochs=1", 0.001),
    "sasrec": Comparison("model=sasrec task.holdout=leave_last_out model.optimization.epochs=3", "", 0.02),
    "recommender": Comparison("model=recommender", "", 0.01),
    "tune": Comparison(
        "model=average encoder=minilm encoder.model=bert encoder.tune=true encoder.tune_rate=1e-3", "", 3.0
    ),
}


@dataclass(frozen=True)
class StepResult:
    """The outcome of one step, with the last lines of its output."""

    name: str
    has_passed: bool
    seconds: float
    output: str


def compare_devices(name: str, is_simulated: bool) -> None:
    """Run the job `name` on both devices, then load the GPU's model in a process that sees no GPU."""
    comparison = COMPARISONS[name]
    reviews = generate_tiny_reviews() if is_simulated else generate_reviews(10_000)
    if name == "tune":
        save_untrained_bert(reviews["text"], Path("bert"))
    overrides = [*comparison.overrides.split(), "logger=csv"]
    if is_simulated:
        overrides += comparison.simulation_overrides.split()
    runs = {}
    for accelerator in ("gpu", "cpu"):
        start = time.perf_counter()
        runs[accelerator] = authorlab.run(
            reviews, *overrides, trainer__accelerator=accelerator, output_dir=accelerator
        )[0]
        metric, value = next(runs[accelerator].metrics.mean().items())
        print(f"{accelerator}: {metric} {value:.4f} in {time.perf_counter() - start:.1f} s", flush=True)
    difference = abs(runs["gpu"].metrics.mean().iloc[0] - runs["cpu"].metrics.mean().iloc[0])
    is_comparable = not (is_simulated and name == "dadt")  # one sweep of two different samplers need not agree
    if is_comparable and not difference <= comparison.tolerance:
        raise SystemExit(f"the metrics differ by {difference:.4f}, more than {comparison.tolerance}")

    reviews.head(200).to_csv("in.csv", index=False)
    subprocess.run([sys.executable, "-c", PREDICT_SCRIPT], env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, check=True)
    expected = runs["gpu"].model.predict(pd.read_csv("in.csv"))
    actual = pd.read_csv("out.csv", index_col=0)
    for column in actual.select_dtypes("float"):
        np.testing.assert_allclose(actual[column], expected[column], atol=0.02, err_msg="predictions differ on the CPU")


def run_benchmarks(is_simulated: bool) -> None:
    """Time the Triton kernels."""
    if is_simulated:
        data = build_corpus(generate_tiny_reviews(), TableSchema())
        bench_gpu.measure_kalman(replace(data, features=np.eye(len(data), 2, dtype=np.float32)), MOCK_GPU, 1)
        bench_gpu.measure_gibbs(data.take(np.s_[:2]), MOCK_GPU, [(1, 2)], 2)
        bench_gpu.measure_sgd(build_rating_matrix(generate_tiny_reviews()), MOCK_GPU, 2, 1)
        bench_gpu.measure_minibatch_sgd(build_rating_matrix(generate_tiny_reviews()), MOCK_GPU, 2, 1)
    elif data_directory := os.environ.get("AUTHORLAB_DATA"):
        bench_gpu.main(Path(data_directory) / "imdb62", Path(data_directory) / "ml-1m")
    else:
        raise SystemExit("set AUTHORLAB_DATA to a directory that contains imdb62/ and ml-1m/")


def generate_tiny_reviews() -> pd.DataFrame:
    """Generate 24 reviews, few enough for Triton's interpreter."""
    rows = np.arange(24)
    texts = [f"w{row % 3} v{row % 4} u{row % 5} t{row}" for row in rows]
    return pd.DataFrame({"author": rows % 3, "item": rows // 2, "rating": rows % 5, "time": rows // 6, "text": texts})


def save_untrained_bert(texts: pd.Series, directory: Path) -> None:
    """Save a small BERT over the words of `texts`, since a GPU machine may have no network to download one."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *texts.str.split().explode().unique()]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=64, **sizes)).save_pretrained(directory)
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(directory)


def install_mock_gpu() -> None:
    """Resolve `accelerator=gpu` to `MOCK_GPU`. Call it before any model is imported."""

    def resolve_mock_device(accelerator: str, self_test: Any = None) -> str:
        if accelerator != "gpu":
            return "cpu"
        record_gpu_use()
        return MOCK_GPU

    def init_on_cpu(trainer: Any, original_init: Any, **options: Any) -> None:
        original_init(trainer, **options | {"accelerator": "cpu"})

    vars(devices)["resolve_device"] = resolve_mock_device
    vars(torch.cuda).update(mem_get_info=lambda: (2**33, 2**33), synchronize=lambda *_: None)
    pl.Trainer.__init__ = partialmethod(init_on_cpu, pl.Trainer.__init__)  # type: ignore[method-assign, assignment]
    mf.RATINGS_AT_ONCE[MOCK_GPU] = mf.RATINGS_AT_ONCE["cuda"]


def run_step(name: str, is_simulated: bool) -> StepResult:
    """Run the step `name` in a subprocess and a temporary directory."""
    if name == "kernels":
        arguments = ["-m", "pytest", "-q"]
        arguments += [*(str(ROOT / file) for file in KERNEL_TESTS), "-k", "gpu or kernel or rounds"]
    else:
        arguments = [__file__, "--worker", name, *(["--simulate"] if is_simulated else [])]
    environment = {**os.environ, "TRITON_INTERPRET": str(int(is_simulated))}
    start = time.perf_counter()
    with TemporaryDirectory() as directory:
        try:
            process = subprocess.run(
                [sys.executable, *arguments],
                cwd=directory,
                env=environment,
                capture_output=True,
                text=True,
                timeout=STEP_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return StepResult(name, False, STEP_TIMEOUT_SECONDS, "timed out")
    lines = process.stdout.splitlines()[-16:] + (process.stderr.splitlines()[-20:] if process.returncode else [])
    return StepResult(name, process.returncode == 0, time.perf_counter() - start, "\n".join(lines))


def run_steps(names: list[str], is_simulated: bool, job_count: int) -> bool:
    """Run the steps, print and save their summary, and return whether all passed."""
    SUMMARY_PATH.parent.mkdir(exist_ok=True)
    SUMMARY_PATH.write_text(f"# {'Simulation without a GPU' if is_simulated else torch.cuda.get_device_name()}\n")
    passed_count = 0
    with ThreadPoolExecutor(job_count) as executor:
        for result in executor.map(partial(run_step, is_simulated=is_simulated), names):
            status = "passed" if result.has_passed else "FAILED"
            section = f"\n## {result.name}: {status} in {result.seconds:.0f} s\n\n```\n{result.output}\n```"
            with SUMMARY_PATH.open("a") as summary:
                print(section, file=summary)
            print(section, flush=True)
            passed_count += result.has_passed
    print(f"\n{passed_count} of {len(names)} steps passed; see {SUMMARY_PATH}")
    return passed_count == len(names)


def main() -> None:
    """Run the steps that the command line names, or one step as a worker."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", default=["kernels", *COMPARISONS, "benchmarks"])
    parser.add_argument("--simulate", action="store_true", help="run without a GPU")
    parser.add_argument("--jobs", type=int, default=1, help="steps that run in parallel, which distorts their times")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        if options.simulate:
            install_mock_gpu()
        if options.worker == "benchmarks":
            run_benchmarks(options.simulate)
        else:
            compare_devices(options.worker, options.simulate)
    elif not options.simulate and not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no CUDA GPU; --simulate runs without one")
    elif not run_steps(options.steps, options.simulate, options.jobs):
        sys.exit(1)


if __name__ == "__main__":
    main()
