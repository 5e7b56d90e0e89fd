"""`task=verification`: authorship verification by likelihood ratio."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import override

import numpy as np
import pandas as pd
from pydantic import PositiveInt
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import LikelihoodRatios
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import MethodResults
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.metrics.verification import compute_auc, compute_c_at_1, compute_cllr
from authorlab.splits.problems import split_by_problem
from authorlab.splits.trials import AuthorFolds, Trials, build_trials
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.prediction_columns import build_excerpt_columns
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.tasks.authorship.results import plot_tippett

METRICS = {"auc": compute_auc, "c_at_1": compute_c_at_1, "cllr": compute_cllr}


@dataclass
class Verification(CrossValidatedTask):
    """Decide whether a claimed author wrote a text.

    Folds are author-disjoint, and a tested author's known texts are given to the model only at scoring.

    Attributes:
        max_trial_groups: The maximum number of an author's files on each side of the sampled trials.
    """

    max_trial_groups: PositiveInt = field(default=10, kw_only=True)

    @override
    def splitter(self) -> AuthorFolds:
        return AuthorFolds(self.folds, self.repeats, self.max_folds, self.split_seed)

    @override
    def split(self, data: Corpus) -> Iterator[Fold]:
        has_usable_fold = False
        for fold in split_by_problem(super().split, data):
            if len(set(self._build_trials(fold).same)) == 2:
                has_usable_fold = True
                yield fold
        if not has_usable_fold:
            raise UserError(
                "no fold has both same-author and different-author trials; lower task.folds, "
                "give authors two files or more, or label trials in a column called same"
            )

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        trials = self._build_trials(fold)
        questioned = trials.questioned.without_column("same")
        evaluations = {}
        for method, ratios in pipeline.ask(LikelihoodRatios.likelihood_ratios, questioned, trials.known).items():
            predictions = {
                "id": questioned.ids,
                "author": questioned.authors[questioned.link_authors],
                "same": trials.same,
                "log10_lr": require_finite(ratios),
                **build_excerpt_columns(questioned),
            }
            metrics = {name: function(ratios, trials.same) for name, function in METRICS.items()}
            evaluations[method] = Evaluation(metrics, pd.DataFrame(predictions))
        return evaluations

    @override
    def plot_results(self, results: MethodResults) -> Iterator[tuple[str, Figure]]:
        if len(trials := results.read_table("predictions")):
            yield "tippett", plot_tippett(trials["log10_lr"].to_numpy(), trials["same"].to_numpy())

    def _build_trials(self, fold: Fold) -> Trials:
        rng = np.random.default_rng([self.split_seed, fold.repeat, fold.number])
        return build_trials(fold.test, rng, self.max_trial_groups)
