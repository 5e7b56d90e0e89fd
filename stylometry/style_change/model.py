"""The style-change detector."""

import logging
from dataclasses import dataclass, field
from typing import Annotated, cast, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.special import expit

from authorlab.analysis.paragraphs import read_change_labels, split_documents
from authorlab.core.capabilities import StyleChanges
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.core.model import Model
from authorlab.encoders.sentence.encoder import SentenceEncoder
from authorlab.numerics.logistic import fit_logistic_weights
from authorlab.utils.errors import UserError
from stylometry.style_change.classifier import BoundaryClassifier, ClassifierConfig
from stylometry.style_change.encoder import ParagraphEncoder
from stylometry.style_change.features import BoundaryFeaturizer, FeatureConfig, build_paragraph_corpus
from stylometry.style_change.segmentation import SegmentationConfig, segment_document

logger = logging.getLogger(__name__)


@dataclass
class StyleChangeDetector(Model, StyleChanges):
    """Finds changes of author, by a classifier of boundaries if it has labels, and otherwise by segmentation.

    A classifier learns how often authors change in documents like its training ones. A document with more paragraphs
    than any of those is therefore segmented instead.

    Attributes:
        min_class_count: The minimum numbers of labelled boundaries with and without a change, to fit the classifier.
        stacking_fraction: With `encoder.tune`, the fraction of documents that is held out to weigh the transformer
            against the classifier.
        segmentation: The parameters of detection without labels.
        features: The sizes of the classifier's features.
        classifier: The parameters of the classifier.
        max_paragraph_count_: The most paragraphs in a training document of the classifier, or 0 without one.
        featurizer_: The classifier's vocabularies, if any.
        classifier_: The fitted classifier, if any.
        stacking_weights_: With `encoder.tune`, the weights of the classifier's logit, the transformer's, and 1.
    """

    min_class_count: PositiveInt
    stacking_fraction: Annotated[float, Field(gt=0, lt=1)]
    segmentation: SegmentationConfig
    features: FeatureConfig
    classifier: ClassifierConfig
    max_paragraph_count_: int = field(init=False, default=0)
    featurizer_: BoundaryFeaturizer | None = field(init=False, default=None)
    classifier_: BoundaryClassifier | None = field(init=False, default=None)
    stacking_weights_: np.ndarray | None = field(init=False, default=None)

    @property
    def paragraph_encoder(self) -> ParagraphEncoder:
        """The encoder, whose type `adapt_encoder` ensures."""
        return cast(ParagraphEncoder, self.encoder)

    @override
    def adapt_encoder(self, encoder: Encoder) -> ParagraphEncoder:
        if isinstance(encoder, SentenceEncoder):
            return ParagraphEncoder.from_sentence_encoder(encoder)
        if not isinstance(encoder, ParagraphEncoder):
            raise UserError("model=style_change needs encoder=paragraphs, or a transformer with encoder.tune=true")
        return encoder

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        documents, labels = _shuffle_labelled_documents(data, context.rng())
        all_labels = np.concatenate([[], *labels]).astype(int)
        if np.bincount(all_labels, minlength=2).min() < self.min_class_count:
            shortage = (
                f"the style_changes column has {all_labels.sum():,} changes among {len(all_labels):,} boundaries, "
                f"and model.min_class_count={self.min_class_count} are needed with and without a change"
            )
            if self.paragraph_encoder.tune:
                raise UserError(f"encoder.tune=true needs labels: {shortage}")
            if labels:
                logger.warning("Not using the labels: %s.", shortage)
            return
        self.max_paragraph_count_ = max(map(len, documents))
        if self.paragraph_encoder.tune:
            self._fit_transformer(documents, labels, context)
        self._fit_classifier(documents, labels, context)

    @override
    def style_changes(self, documents: list[list[str]]) -> pd.DataFrame:
        sizes = np.array([len(document) for document in documents], int)
        is_classified = np.repeat(sizes <= self.max_paragraph_count_, (sizes - 1).clip(0))
        probabilities = np.zeros(len(is_classified))
        is_change = np.zeros(len(is_classified), bool)
        if is_classified.any():
            short_documents = [document for document in documents if 1 < len(document) <= self.max_paragraph_count_]
            if self.stacking_weights_ is None:
                logits = self._compute_classifier_logits(short_documents)
            else:
                logits = self._compute_member_logits(short_documents) @ self.stacking_weights_
            probabilities[is_classified] = expit(logits)
            is_change[is_classified] = logits > 0
        if not is_classified.all():
            long_documents = [document for document in documents if len(document) > max(self.max_paragraph_count_, 1)]
            results = [segment_document(document, self.segmentation) for document in long_documents]
            probabilities[~is_classified], is_change[~is_classified] = map(np.concatenate, zip(*results))
        return pd.DataFrame({"probability": probabilities, "change": is_change})

    def _fit_classifier(self, documents: list[list[str]], labels: list[np.ndarray], context: Context) -> None:
        rng = context.child("classifier").rng()
        layout = self.paragraph_encoder.layout
        paragraphs = build_paragraph_corpus(documents)
        self.featurizer_ = BoundaryFeaturizer.fit(
            documents, paragraphs, self.features, layout, int(rng.integers(2**31))
        )
        features = self.featurizer_.transform(documents, paragraphs, self.features, layout)
        self.classifier_ = BoundaryClassifier.fit(features, np.concatenate(labels), self.classifier, rng)

    def _fit_transformer(self, documents: list[list[str]], labels: list[np.ndarray], context: Context) -> None:
        """Fine-tune the transformer, and fit `stacking_weights_` on documents that neither member has seen."""
        if len(documents) < 2:
            raise UserError("encoder.tune=true needs two labelled documents, and the data has one")
        split = int(np.clip(self.stacking_fraction * len(documents), 1, len(documents) - 1))
        self.paragraph_encoder.fit_boundaries(documents[split:], labels[split:], context.child("encoder"))
        self._fit_classifier(documents[split:], labels[split:], context)
        logits = self._compute_member_logits(documents[:split])
        mean_of_members = np.array([0.5, 0.5, 0])
        self.stacking_weights_ = fit_logistic_weights(
            logits, np.concatenate(labels[:split]), np.ones(len(logits)), mean_of_members, prior_precision=1
        )

    def _compute_classifier_logits(self, documents: list[list[str]]) -> np.ndarray:
        assert self.featurizer_ and self.classifier_
        paragraphs = build_paragraph_corpus(documents)
        features = self.featurizer_.transform(documents, paragraphs, self.features, self.paragraph_encoder.layout)
        return self.classifier_.compute_logits(features)

    def _compute_member_logits(self, documents: list[list[str]]) -> np.ndarray:
        """Return the classifier's logit, the transformer's and 1, for each boundary."""
        transformer_logits = self.paragraph_encoder.compute_boundary_logits(documents)
        return np.column_stack(
            [self._compute_classifier_logits(documents), transformer_logits, np.ones(len(transformer_logits))]
        )


def _shuffle_labelled_documents(data: Corpus, rng: np.random.Generator) -> tuple[list[list[str]], list[np.ndarray]]:
    """Return the paragraphs and the labels of the rows that have a labelled boundary, in random order."""
    documents = []
    labels = []
    all_documents = split_documents(data)
    all_labels = read_change_labels(data, all_documents)
    for row in rng.permutation(len(data)).tolist():
        row_labels = all_labels[row]
        if row_labels is not None and len(row_labels):
            documents.append(all_documents[row])
            labels.append(row_labels)
    return documents, labels
