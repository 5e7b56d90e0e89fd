"""`task=drift`: test whether a corpus's authors change enough to need a dynamic model."""

from dataclasses import dataclass
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
lazy from scipy.stats import ttest_rel

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.numerics.significance import adjust_holm
from authorlab.splits.groups import get_group_ids
from authorlab.tasks.ranking import unit_rows
from authorlab.tasks.temporal.base import TemporalTask
from authorlab.utils.errors import UserError
lazy from authorlab.core.training import train
lazy from authorlab.tasks.temporal.drift_classifier import AuthorClassifier

COMPARISONS = [("previous", "first"), ("second_previous", "first"), ("previous", "second_previous")]


@dataclass
class Drift(TemporalTask):
    """Compare each author's held-out texts with those of their first period and of their two latest.

    It measures the corpus and the encoder, not the model: by mean cosine, and by the accuracy on each earlier period of
    a classifier that is trained on the held-out one.

    Attributes:
        width: The size of the classifier's hidden layer.
        epochs: The classifier's training epochs.
        batch_size: The classifier's batch size.
        dropout: The classifier's dropout probability.
        learning_rate: The classifier's learning rate.
    """

    width: PositiveInt
    epochs: PositiveInt
    batch_size: PositiveInt
    dropout: Annotated[float, Field(ge=0, lt=1)]
    learning_rate: PositiveFloat

    @override
    def check(self, fold: Fold) -> None:
        if len(self._select_authors(fold)) < 2:
            raise UserError(
                "task=drift needs two authors who wrote in four or more periods; try a finer dataset.period"
            )

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        authors = self._select_authors(fold)
        held_out = pipeline.encode(self.splitter().select_held_out_links(fold.test).by(authors))
        history = pipeline.encode(fold.train)
        from_first, from_last = _rank_link_periods(fold.train)
        is_selected = fold.train.authors.isin(authors)[fold.train.link_authors]
        masks = {"previous": from_last == 1, "second_previous": from_last == 2, "first": from_first == 1}
        earlier = {name: history.take_links(mask & is_selected) for name, mask in masks.items()}

        # The mean cosine over all pairs of texts equals the dot product of the two periods' mean unit vectors.
        held_out_means = _average_unit_vectors(held_out, authors)
        cosines = {
            name: np.sum(held_out_means * _average_unit_vectors(texts, authors), axis=1)
            for name, texts in earlier.items()
        }
        predictions = pd.DataFrame({"id": authors, **{f"cosine_{name}": values for name, values in cosines.items()}})
        tests = run_paired_tests(cosines)
        metrics = {name: float(predictions[name].mean()) for name in predictions.columns.drop("id")}
        metrics |= {f"p_{comparison}": p_value for comparison, p_value in zip(tests["comparison"], tests["p"])}
        metrics |= self._score_classifier(held_out, earlier, history, authors, pipeline.accelerator)
        return {"": Evaluation(metrics, predictions, {"t_tests": tests})}

    def _select_authors(self, fold: Fold) -> pd.Index:
        """Return the authors who have held-out texts, and at least three active periods before them."""
        from_first, _ = _rank_link_periods(fold.train)
        authors = fold.train.authors[np.unique(fold.train.link_authors[from_first >= 3])]
        return authors[authors.isin(self.splitter().select_held_out_links(fold.test).authors)]

    def _score_classifier(
        self, held_out: Corpus, earlier: dict[str, Corpus], history: Corpus, authors: pd.Index, accelerator: str
    ) -> dict[str, float]:
        """Train on nine tenths of `held_out`, and return the micro-F1 on the rest and on each of `earlier`."""
        context = Context(self.splitter(), key=(self.split_seed,), accelerator=accelerator, name="drift/")
        is_test = context.rng().permutation(len(held_out))[get_group_ids(held_out)] < len(held_out) // 10
        truth = held_out.written_by(authors)

        def build_classifier() -> AuthorClassifier:
            hyperparameters = (self.width, self.batch_size, self.dropout, self.learning_rate)
            return AuthorClassifier(held_out.features[~is_test], truth[~is_test], context, *hyperparameters)

        classifier = train(build_classifier, context, self.epochs)
        test_sets = {"last": (held_out.features[is_test], truth[is_test])} if is_test.any() else {}
        # Any author of an earlier text is correct, including one for whom the text falls in another period.
        history_truth = history.written_by(authors)
        for name, texts in earlier.items():
            test_sets[name] = (texts.features, history_truth[history.rows.index.get_indexer(texts.rows.index)])
        return {
            f"micro_f1_{name}": _compute_micro_f1(classifier.predict(vectors), test_truth)
            for name, (vectors, test_truth) in test_sets.items()
        }


def run_paired_tests(cosines: dict[str, np.ndarray]) -> pd.DataFrame:
    """Run a two-sided paired t-test over authors for each of `COMPARISONS` of `cosines`, with Holm's correction."""
    rows = []
    for left, right in COMPARISONS:
        differences = cosines[left] - cosines[right]
        statistic, p_value = ttest_rel(cosines[left], cosines[right]) if np.ptp(differences) > 1e-6 else (np.nan, 1.0)
        rows.append((f"{left}_vs_{right}", differences.mean(), statistic, p_value))
    tests = pd.DataFrame(rows, columns=["comparison", "difference", "t", "uncorrected_p"])
    return tests.assign(p=adjust_holm(tests["uncorrected_p"].to_numpy()))


def _rank_link_periods(data: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Return each link's one-based rank among its author's active periods: from the first, and from the last."""
    periods = pd.Series(data.rows["period"].to_numpy()[data.link_rows]).groupby(data.link_authors)
    return periods.rank("dense").to_numpy(), periods.rank("dense", ascending=False).to_numpy()


def _average_unit_vectors(texts: Corpus, authors: pd.Index) -> np.ndarray:
    texts_by_author = texts.written_by(authors).T
    return texts_by_author @ unit_rows(texts.features) / texts_by_author.sum(axis=1)[:, None]


def _compute_micro_f1(predicted: np.ndarray, truth: csr_array) -> float:
    true_positive_count = truth[np.arange(len(predicted)), predicted].sum()
    return float(200 * true_positive_count / (len(predicted) + truth.nnz))
