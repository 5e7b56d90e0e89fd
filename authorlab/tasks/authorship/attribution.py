"""`task=attribution`: closed-set and open-set authorship attribution."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import AuthorProbabilities, AuthorScores, MemberScores, OutsiderProbability
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import MethodResults, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.io.cells import as_names
from authorlab.io.text import read_lines
from authorlab.metrics.classification import compute_calibration_error, compute_macro_f1
from authorlab.numerics.rows import iter_row_blocks
from authorlab.splits.groups import count_groups_per_author
from authorlab.splits.problems import split_by_problem
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.prediction_columns import build_excerpt_columns, build_top_columns
from authorlab.tasks.ranking import compute_true_ranks
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.display.elements import Table
lazy from authorlab.tasks.authorship.results import plot_confusions, tabulate_members, tabulate_recall

NO_CANDIDATE = ""  # the label of "none of these", which no author can have

logger = logging.getLogger(__name__)


@dataclass
class Attribution(CrossValidatedTask):
    """Predict the author of each held-out text. Any of its authors is correct, and an unseen author never is.

    Attributes:
        candidates: The only authors that may be predicted; by default, every training author.
        candidates_path: A file of further candidates, one per line.
        train_on_others: Whether the texts of non-candidates are training data.
        open_set: Whether "none of these" may be predicted.
    """

    candidates: list[str] | None
    candidates_path: Path | None
    train_on_others: bool
    open_set: bool

    @override
    def split(self, data: Corpus) -> Iterator[Fold]:
        candidates = self._require_candidates_in(data)
        if "split" not in data.rows and count_groups_per_author(data).max() < 2:
            raise UserError(
                "every author has one text or file, so none can be both learned and tested; add files, or use `fit`"
            )
        for fold in split_by_problem(super().split, data):
            if candidates:
                train = fold.train if self.train_on_others else fold.train.by(candidates)
                test = fold.test if self.open_set else fold.test.by(candidates)
                dropped = {"test texts by no candidate": len(fold.test) - len(test)}
                fold = replace(fold, train=train, test=test, dropped=dropped)
            if len(fold.test) and (not candidates or fold.train.authors.isin(candidates).any()):
                yield fold

    @override
    def training_rows(self, data: Corpus) -> Corpus:
        candidates = self._require_candidates_in(data)
        return data.by(candidates) if candidates and not self.train_on_others else data

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        candidates = self.read_candidates()
        columns = np.flatnonzero(pipeline.authors.isin(candidates)) if candidates else slice(None)
        texts = pipeline.encode(fold.test.anonymous())
        truth = fold.test.written_by(pipeline.authors[columns])
        predictions_by_method = defaultdict(list)
        member_counts = []
        for rows in iter_row_blocks(len(texts), len(pipeline.authors)):
            block = texts.take(rows)
            scores = pipeline.ask_encoded(AuthorScores.author_scores, block)
            for method, predictions in self._predict_block(pipeline, block, scores, truth[rows], columns).items():
                predictions_by_method[method].append(predictions)
            if pipeline.provides(MemberScores) and truth[rows].nnz:
                member_scores = {pipeline.name: next(iter(scores.values()))}
                member_scores |= pipeline.ask_encoded(MemberScores.member_scores, block)
                for member, values in member_scores.items():
                    member_counts.append(_count_correct(member, values[:, columns], truth[rows]))
        true_authors = self._get_true_authors(fold.test, truth)
        tables = {"members": pd.DataFrame(member_counts)} if member_counts else {}
        is_pan = "problem" in fold.test.rows
        return {
            method: replace(_summarise(pd.concat(blocks, ignore_index=True), true_authors, is_pan), tables=tables)
            for method, blocks in predictions_by_method.items()
        }

    @override
    def complete_options(self, options: PredictOptions) -> PredictOptions:
        candidates = options.candidates or tuple(self.read_candidates())
        return replace(options, open_set=options.open_set or self.open_set, candidates=candidates)

    @override
    def plot_results(self, results: MethodResults) -> Iterator[tuple[str, Figure]]:
        if len(predictions := results.read_table("predictions")):
            yield "confusions", plot_confusions(predictions)

    @override
    def tabulate_results(self, results: MethodResults) -> Iterator[Table]:
        if len(predictions := results.read_table("predictions")):
            yield tabulate_recall(predictions)
        if len(member_counts := results.read_table("members")):
            yield tabulate_members(member_counts)

    def read_candidates(self) -> list[str]:
        """Return the names in `candidates` and `candidates_path`. An empty list means every author."""
        names = list(self.candidates or [])
        if self.candidates_path:
            names += read_lines(self.candidates_path)
        return [name for name in as_names(pd.Series(names, dtype=str)) if name]

    def _require_candidates_in(self, data: Corpus) -> list[str]:
        candidates = self.read_candidates()
        if unknown := [name for name in candidates if name not in data.authors]:
            raise UserError(f"the candidate {unknown[0]!r} wrote nothing in the data; check task.candidates")
        return candidates

    def _predict_block(
        self,
        pipeline: Pipeline,
        block: Corpus,
        scores_by_method: dict[str, np.ndarray],
        truth: csr_array,
        columns: np.ndarray | slice,
    ) -> dict[str, pd.DataFrame]:
        """Return each method's predictions for an encoded `block`, among the authors at `columns`."""
        probabilities = {}
        if pipeline.provides(AuthorProbabilities):
            probabilities = pipeline.ask_encoded(AuthorProbabilities.author_probabilities, block)
        if "" in probabilities:
            probabilities = {next(iter(scores_by_method)): probabilities[""]}
        predictions_by_method = {}
        for method, scores in scores_by_method.items():
            predictions = _rank_authors(scores[:, columns], truth, pipeline.authors[columns])
            predictions = predictions.assign(id=block.ids, **build_excerpt_columns(block))
            if method in probabilities:
                candidate_probabilities = require_finite(probabilities[method])[:, columns].clip(1e-30)
                candidate_mass = candidate_probabilities.sum(axis=1)
                predictions["probability"] = candidate_probabilities.max(axis=1) / candidate_mass
                if self.open_set:
                    outsider_probability = pipeline.call_encoded(OutsiderProbability.outsider_probability, block)
                    is_outsider = np.diff(truth.indptr) == 0
                    _apply_rejection(predictions, 1 - (1 - outsider_probability) * candidate_mass, is_outsider)
            predictions_by_method[method] = predictions
        return predictions_by_method

    def _get_true_authors(self, test: Corpus, truth: csr_array) -> pd.Index:
        """Return each test text's first author or, in an open set, `NO_CANDIDATE` where none is a candidate."""
        first_authors = test.authors[test.link_authors[test.authorship.indptr[:-1]]]
        has_candidate = np.diff(truth.indptr) > 0
        if self.open_set:
            return first_authors.where(has_candidate, NO_CANDIDATE)
        if len(unseen := first_authors[~has_candidate]):
            logger.info(
                "Test texts that count as wrong, as training lacks their author (%s): %s.",
                unseen[0],
                f"{len(unseen):,}",
            )
        return first_authors


def _rank_authors(scores: np.ndarray, truth: csr_array, authors: pd.Index) -> pd.DataFrame:
    """Return the top authors and the true author's rank for each row. The rank is NaN if no candidate is true."""
    has_candidate = np.diff(truth.indptr) > 0
    ranks = np.full(len(scores), np.nan)
    if has_candidate.any():
        ranks[has_candidate] = compute_true_ranks(scores[has_candidate], truth[has_candidate])[0]
    top_columns = build_top_columns(require_finite(scores), authors)
    return pd.DataFrame({**top_columns, "rank": ranks, "accuracy": 100.0 * (ranks == 1), "top_5": 100.0 * (ranks <= 5)})


def _count_correct(member: str, scores: np.ndarray, truth: csr_array) -> dict[str, Any]:
    has_candidate = np.diff(truth.indptr) > 0
    ranks, _ = compute_true_ranks(scores[has_candidate], truth[has_candidate])
    return {"member": member, "right": int((ranks == 1).sum()), "texts": has_candidate.sum()}


def _apply_rejection(predictions: pd.DataFrame, outsider_probability: np.ndarray, is_outsider: np.ndarray) -> None:
    """Predict "none of these", in place, where that is more probable than the best candidate."""
    best_probability = predictions["probability"] * (1 - outsider_probability)
    is_rejected = outsider_probability > best_probability
    predictions["accuracy_always_answering"] = predictions["accuracy"]
    predictions["accuracy"] = np.where(is_rejected, 100.0 * is_outsider, predictions["accuracy"])
    predictions["predicted"] = predictions["predicted"].where(~is_rejected, NO_CANDIDATE)
    predictions["probability"] = np.maximum(outsider_probability, best_probability)


def _summarise(predictions: pd.DataFrame, true_authors: pd.Index, is_pan: bool) -> Evaluation:
    """Compute the metrics. With `is_pan`, macro-F1 averages over the true candidates only, as PAN's evaluator does."""
    is_correct = predictions["accuracy"] > 0
    predictions["author"] = predictions["predicted"].where(is_correct, pd.Series(true_authors))
    classes = predictions.loc[predictions["rank"].notna(), "author"] if is_pan else None
    metrics = {
        "accuracy": predictions["accuracy"].mean(),
        "macro_f1": compute_macro_f1(predictions["author"], predictions["predicted"], is_correct, classes),
        "top_5": predictions["top_5"].mean(),
    }
    if "probability" in predictions:
        confidence = predictions["probability"].to_numpy()
        metrics["calibration_error"] = compute_calibration_error(confidence, is_correct.to_numpy())
    if "accuracy_always_answering" in predictions:
        is_accepted = predictions["predicted"] != NO_CANDIDATE
        is_outsider = predictions["author"] == NO_CANDIDATE
        metrics["accuracy_always_answering"] = predictions["accuracy_always_answering"].mean()
        metrics["precision"] = 100 * (is_correct & is_accepted).sum() / max(is_accepted.sum(), 1)
        metrics["outsider_recall"] = 100 * (is_correct & is_outsider).sum() / max(is_outsider.sum(), 1)
    return Evaluation(metrics, predictions[["id", "author", *predictions.columns.drop(["id", "author"])]])
