"""Usr2Vec: author vectors in a frozen skip-gram space."""

from dataclasses import dataclass, field
from typing import override

import numpy as np

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.utils.errors import UserError
from dgea.baselines.config import Usr2VecConfig
lazy from authorlab.core.training import train
lazy from dgea.baselines.usr2vec_networks import AuthorWordModule, SkipGramModule

CPU_SECONDS_PER_VALUE = 2e-8  # of one pair and dimension


@dataclass
class Usr2Vec(Usr2VecConfig, Model, AuthorVectors):
    """An author's vector u minimises Σ max(0, margin − u·e_w + u·e_n), as in Amir et al. (2017).

    The sum is over their words w and random words n, whose skip-gram vectors e are trained first. `Usr2VecConfig`
    documents the parameters.

    Attributes:
        vectors_: The author vectors, (authors, `width`).
    """

    vectors_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        if np.diff(data.features.starts).max() < 2:
            raise UserError("model=usr2vec needs texts of two or more known words; lower encoder.min_count")
        pairs_per_token = self.window * self.word_epochs + min(self.epochs, 2 * self.patience)
        context = context.resolve_accelerator(
            CPU_SECONDS_PER_VALUE * len(data.features.ids) * pairs_per_token * self.width
        )
        word_context = context.child("words")
        skip_gram = train(lambda: SkipGramModule(self, data.features, word_context), word_context, self.word_epochs)
        word_vectors = skip_gram.input_embedding.weight.detach()
        module = train(lambda: AuthorWordModule(self, data, word_vectors, context), context, self.epochs, self.patience)
        self.vectors_ = module.input_embedding.weight.detach().numpy()

    @override
    def author_vectors(self) -> np.ndarray:
        return self.vectors_
