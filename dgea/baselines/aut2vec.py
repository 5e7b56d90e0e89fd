"""The content-info model of Aut2Vec."""

from dataclasses import dataclass, field
from typing import override

import numpy as np

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from dgea.baselines.config import Aut2VecConfig
lazy from authorlab.core.training import train
lazy from dgea.baselines.aut2vec_network import ContentInfoModule

CPU_SECONDS_PER_WEIGHT = 1e-10  # for one pair of a text and an author


@dataclass
class Aut2Vec(Aut2VecConfig, Model, AuthorVectors):
    """P(author wrote text) = σ(u·tanh(W₁(a ⊙ p) + W₂|a − p| + b)), as in Ganguly et al. (2016).

    a and p are the author's and the text's trainable vectors after one shared tanh layer. `Aut2VecConfig` documents
    the parameters.

    Attributes:
        vectors_: The author vectors, (authors, the encoder's dimensions).
    """

    vectors_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        weight_count = self.width * (data.features.shape[1] + 2 * self.width)
        pair_count = data.authorship.nnz * (1 + self.negatives) * min(self.epochs, 2 * self.patience)
        context = context.resolve_accelerator(CPU_SECONDS_PER_WEIGHT * weight_count * pair_count)
        module = train(lambda: ContentInfoModule(self, data, context), context, self.epochs, self.patience)
        self.vectors_ = module.author_embedding.weight.detach().numpy()

    @override
    def author_vectors(self) -> np.ndarray:
        return self.vectors_
