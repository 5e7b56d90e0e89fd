"""The time that LDA samplers take to reach one log-likelihood, on one thread and on several.

python scripts/bench_gibbs.py encoder.stopwords=drop --topics 1000
python scripts/bench_gibbs.py dataset=imdb62 dataset.path=DIR --every 4 --peers tomotopy

`mallet` and `Rscript` with text2vec must be on the PATH. conda-forge has them as mallet and r-text2vec.
"""

import argparse
import os
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np
from gibbs_peers import Curve, run_mallet, run_tomotopy, run_warplda

from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs
from topicmodels.base import GibbsModel
from topicmodels.gibbs import devices
from topicmodels.gibbs.dirichlet import compute_log_joint
from topicmodels.gibbs.problem import Problem
from topicmodels.gibbs.solver import Chains

PEERS: dict[str, Callable[[Problem], Curve]] = {"tomotopy": run_tomotopy, "mallet": run_mallet, "warplda": run_warplda}
SWEEPS_PER_TURN = 10


def create_chains(data: Corpus, device: str, *overrides: str) -> Chains:
    """Return chains after one sweep, which compiles the kernels and counts the tables."""
    config = plan_jobs(list(overrides), evaluates=False)[0].config
    pipeline = Pipeline(config)
    pipeline.encoder.fit(pipeline.encoder.prepare(data, "cpu"), data)
    assert isinstance(pipeline.model, GibbsModel)
    chains = pipeline.model.create_chains(
        [pipeline.model.build_problem(pipeline.encode(data), build_context(config))[0]], device
    )
    chains.run(range(1))
    return chains


def make_sweep_function(chains: Chains, wait: Callable[[], None] = lambda: None) -> tuple[Callable[[int], None], int]:
    """Return a function that runs one sweep and then calls `wait`, and the number of draws per sweep."""

    def sweep(sweep_index: int) -> None:
        chains.run(range(sweep_index, sweep_index + 1))
        wait()

    return sweep, len(chains.problems[0].texts.words) * len(chains.problems[0].keys)


def measure_speeds(samplers: dict[str, tuple[Callable[[int], None], int]], sweeps: int) -> dict[str, float]:
    """Return million tokens a second in the median sweep. Sweeps are interleaved, so all see the same machine load."""
    seconds: dict[str, list[float]] = {name: [] for name in samplers}
    for sweep_index in range(1, sweeps):
        for name, (sweep, _) in samplers.items():
            start_time = time.perf_counter()
            sweep(sweep_index)
            seconds[name].append(time.perf_counter() - start_time)
    return {name: float(tokens / np.median(seconds[name]) / 1e6) for name, (_, tokens) in samplers.items()}


def measure_chain(problem: Problem, sweep_count: int, thread_counts: set[int]) -> tuple[dict[int, float], float]:
    """Return the seconds by number of threads, with initialisation, and the log-likelihood per token that all reach.

    The thread counts take turns, so all see the same machine load.
    """
    seconds = dict.fromkeys(thread_counts, 0.0)
    chains = {}
    for first_sweep in range(0, sweep_count, SWEEPS_PER_TURN):
        for thread_count in thread_counts:
            os.environ["OMP_NUM_THREADS"] = str(thread_count)
            start = time.perf_counter()
            if thread_count not in chains:
                chains[thread_count] = devices.create_chains([problem], "cpu")
            chains[thread_count].run(range(first_sweep, min(first_sweep + SWEEPS_PER_TURN, sweep_count)))
            seconds[thread_count] += time.perf_counter() - start
    (log_joint,) = {compute_log_joint(problem, chain.sample(0, 0)) for chain in chains.values()}
    return seconds, log_joint / len(problem.texts.words)


def report_peer(name: str, curve: Curve, target: float, reference_seconds: float, max_ratio: float) -> None:
    """Print when `curve` reaches `target`, by interpolation, or how far it is after `max_ratio` times the reference."""
    points = []
    with closing(curve):
        for seconds, log_likelihood in curve:
            points.append((log_likelihood, seconds))
            if log_likelihood >= target:
                log_likelihoods, times = zip(*points[-2:])
                seconds = float(np.interp(target, log_likelihoods, times))
                print(f"  {name}: {seconds:.1f} s, {seconds / reference_seconds:.1f}x as long", flush=True)
                return
            if seconds > max_ratio * reference_seconds:
                ratio = seconds / reference_seconds
                print(f"  {name}: at {log_likelihood:.3f} after {seconds:.1f} s, {ratio:.1f}x as long", flush=True)
                return
    raise SystemExit(f"{name} ended without a result")


def main() -> None:
    """Run the benchmark on the data set that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="the data set and the encoder, as for authorlab run")
    parser.add_argument("--every", type=int, default=1, help="use one text in this many")
    parser.add_argument("--topics", type=int, default=200)
    parser.add_argument("--alpha-total", type=float, default=50, help="α times the number of topics")
    parser.add_argument("--sweeps", type=int, default=60, help="of authorlab, which set the target")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--max-ratio", type=float, default=8, help="stop a peer that takes this many times as long")
    options = parser.parse_args()
    overrides = ["model=lda", "model.chains=1", f"model.doc_topics={options.topics}", *options.overrides]
    overrides.append(f"model.doc_alpha={options.alpha_total / options.topics}")
    data = load_corpus(plan_jobs(overrides, evaluates=False)[0].config["dataset"]).take(np.s_[:: options.every])
    (problem,) = create_chains(data, "cpu", *overrides).problems
    seconds, target = measure_chain(problem, options.sweeps, {1, options.threads})
    print(f"{len(problem.texts.words):,} tokens, {problem.block_count} blocks, log-likelihood {target:.3f}")
    print(f"One thread: authorlab {seconds[1]:.1f} s", flush=True)
    for name in options.peers:
        report_peer(name, PEERS[name](problem), target, seconds[1], options.max_ratio)
    if options.threads > 1:
        parallel_seconds = seconds[options.threads]
        print(f"{options.threads} threads: authorlab {parallel_seconds:.1f} s, {seconds[1] / parallel_seconds:.2f}x")
        if "tomotopy" in options.peers:
            report_peer("tomotopy", run_tomotopy(problem, options.threads), target, parallel_seconds, options.max_ratio)


if __name__ == "__main__":
    main()
