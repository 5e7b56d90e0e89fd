"""Any attributor as a scikit-learn classifier of strings."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from authorlab.config.catalog import load_option
from authorlab.core.capabilities import AuthorProbabilities, AuthorScores, list_capabilities
from authorlab.core.corpus import Corpus
from authorlab.inference.inputs import InputReader
from authorlab.notebook import Model
from authorlab.utils.console import suppress_logging
from authorlab.utils.errors import UserError


def _has_probabilities(classifier: AuthorClassifier) -> bool:
    return "author_probabilities" in list_capabilities(load_option("model", classifier.model))


class AuthorClassifier(ClassifierMixin, BaseEstimator):
    """Classifies texts by author.

    Args:
        model: An option of the `model` group that provides `author_scores`.
        settings: The keywords of `authorlab.model`. A search can set one of them, as `settings__smoothing`.

    Attributes:
        classes_: The sorted distinct authors.
        model_: The fitted `authorlab.notebook.Model`.
    """

    def __init__(self, model: str = "ensemble", settings: dict[str, Any] | None = None) -> None:
        self.model = model
        self.settings = settings

    def set_params(self, **params: Any) -> Self:
        """Set parameters as in scikit-learn, where `settings__name` sets one entry of `settings`."""
        nested_keys = [key for key in params if key.startswith("settings__")]
        nested = {key.removeprefix("settings__"): params.pop(key) for key in nested_keys}
        super().set_params(**params)
        if nested:
            self.settings = (self.settings or {}) | nested
        return self

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to the texts `X` by the authors `y`. Texts of one of `groups`, such as a book, share a fold."""
        check_consistent_length(X, y, groups)
        self.classes_, class_indices = np.unique(column_or_1d(y), return_inverse=True)
        # Authors are passed as indices, so that no label is split as a byline.
        rows = pd.DataFrame({"text": _to_text_array(X), "author": class_indices})
        if groups is not None:
            rows["group"] = np.asarray(groups)
        model = Model.named(self.model, **{"task": "attribution", **(self.settings or {})})
        if not model.pipeline.provides(AuthorScores):
            raise UserError(f"model={self.model} does not attribute texts; `authorlab list model` shows which do")
        with suppress_logging():
            self.model_ = model.fit(rows)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable author of each text in `X`."""
        class_indices = self._compute_scores(X).argmax(axis=1)
        return self.classes_[class_indices]

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape (texts, classes) or, with two classes, the second's score less the first's."""
        scores = self._compute_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (texts, classes). Each row sums to one."""
        texts = self._encode(X)
        probabilities = self.model_.pipeline.call_encoded(AuthorProbabilities.author_probabilities, texts)
        return self._to_class_order(probabilities, fill_value=0)

    def _compute_scores(self, X: Any) -> np.ndarray:
        texts = self._encode(X)
        return self._to_class_order(self.model_.pipeline.call_encoded(AuthorScores.author_scores, texts), -np.inf)

    def _encode(self, X: Any) -> Corpus:
        """Return the texts `X` as a corpus with the fitted encoder's features."""
        check_is_fitted(self)
        reader = InputReader(self.model_.job_config["dataset"], {})
        with suppress_logging():
            texts = reader.build_corpus(pd.DataFrame({"text": _to_text_array(X)}), ("text",))
        return self.model_.pipeline.encode(texts)

    def _to_class_order(self, values: np.ndarray, fill_value: float) -> np.ndarray:
        """Reorder the columns of `values` as `classes_`. An author whose texts were all empty gets `fill_value`."""
        reordered = np.full((len(values), len(self.classes_)), fill_value, float)
        reordered[:, self.model_.authors.astype(int)] = values
        return reordered

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _to_text_array(X: Any) -> np.ndarray:
    texts = np.asarray(X, dtype=object)
    if texts.ndim == 0 or texts.size != len(texts):
        raise UserError("X must be a list, or one column, of texts")
    return texts.reshape(-1)
