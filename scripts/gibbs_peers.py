"""Other LDA samplers. Each yields its sampling time so far and its log p(words, assignments) per token, endlessly."""

import os
import signal
import subprocess
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import tomotopy

from topicmodels.gibbs.problem import Problem

type Curve = Generator[tuple[float, float]]

TOMOTOPY_INTERVAL = 10  # sweeps between evaluations, as in MALLET
WARPLDA_INTERVAL = 20


def list_texts(problem: Problem) -> list[list[str]]:
    """Return the texts that are not empty, with word indices as tokens."""
    words = list(map(str, problem.texts.words.tolist()))
    return [words[start:end] for start, end in pairwise(problem.texts.offsets) if end > start]


def get_priors(problem: Problem) -> tuple[int, float, float]:
    """Return the number of topics, and the symmetric α and β."""
    return problem.priors.topics, float(problem.alpha[0, 0]), float(problem.priors.beta[0, 0])


def run_tomotopy(problem: Problem, thread_count: int = 1) -> Curve:
    """Train tomotopy's LDA with its default parallel scheme."""
    topic_count, alpha, beta = get_priors(problem)
    model = tomotopy.LDAModel(k=topic_count, alpha=alpha, eta=beta, seed=0)
    model.optim_interval = 0
    for text in list_texts(problem):
        model.add_doc(text)
    model.train(0, workers=thread_count)
    seconds = 0.0
    while True:
        start = time.perf_counter()
        model.train(TOMOTOPY_INTERVAL, workers=thread_count)
        seconds += time.perf_counter() - start
        yield seconds, model.ll_per_word


def run_mallet(problem: Problem) -> Curve:
    """Train MALLET's SparseLDA on one thread. Its time includes its own evaluation of the likelihood."""
    topic_count, alpha, beta = get_priors(problem)
    with _write_corpus(problem) as corpus:
        instances = corpus.with_suffix(".mallet")
        fields = ["--line-regex", "(.*)", "--name", "0", "--label", "0", "--data", "1", "--token-regex", r"\d+"]
        subprocess.run(
            ["mallet", "import-file", "--input", corpus, "--output", instances, "--keep-sequence", *fields], check=True
        )
        options = (
            f"--num-topics {topic_count} --alpha {alpha * topic_count} --beta {beta} --random-seed 1 "
            "--num-iterations 100000 --show-topics-interval 0 --optimize-interval 0"
        )
        with _read_output(["mallet", "train-topics", "--input", str(instances), *options.split()]) as lines:
            for line in lines:
                if line.startswith("total tokens"):  # the end of its initialisation
                    start = time.perf_counter()
                elif "LL/token:" in line:
                    yield time.perf_counter() - start, float(line.split()[-1])


def run_warplda(problem: Problem) -> Curve:
    """Train text2vec's implementation of WarpLDA."""
    script = Path(__file__).with_name("warplda.R")
    with (
        _write_corpus(problem) as corpus,
        _read_output(["Rscript", *map(str, (script, corpus, *get_priors(problem), WARPLDA_INTERVAL))]) as lines,
    ):
        for line in lines:
            if not line[0].isdigit():
                raise RuntimeError(f"{script.name} failed: {line}")
            seconds, log_likelihood = map(float, line.split())
            yield seconds, log_likelihood


@contextmanager
def _write_corpus(problem: Problem) -> Iterator[Path]:
    with TemporaryDirectory() as directory:
        path = Path(directory) / "corpus.txt"
        path.write_text("".join(" ".join(text) + "\n" for text in list_texts(problem)))
        yield path


@contextmanager
def _read_output(command: list[str]) -> Iterator[Iterator[str]]:
    """Yield the output lines of `command`, and afterwards end it and its child processes."""
    environment = {**os.environ, "_JAVA_OPTIONS": "-da"}  # MALLET's launcher enables assertions
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment, process_group=0
    ) as process:
        assert process.stdout
        try:
            yield process.stdout
        finally:
            os.killpg(process.pid, signal.SIGTERM)
