"""DAR: dynamic author representations from a conditional language model."""

from dataclasses import dataclass, field
from typing import override

import numpy as np

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from dgea.baselines.config import DARConfig
lazy from authorlab.core.training import train
lazy from dgea.baselines.dar_network import DARModule

CPU_SECONDS_PER_WEIGHT = 1e-10  # for one token in one epoch


@dataclass
class DAR(DARConfig, Model, AuthorVectors):
    """An LSTM language model whose first input is a linear map of [h; hₜ] (Delasalles et al., 2019).

    h is the author's static vector, and hₜ = hₜ₋₁ + MLP([hₜ₋₁; h]) / periods their dynamic one. `DARConfig` documents
    the parameters.

    Attributes:
        static_: The static vectors, (authors, `static_width`).
        dynamic_: The dynamic vectors in each author's last training period, (authors, `dynamic_width`).
    """

    static_: np.ndarray = field(init=False)
    dynamic_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        token_count = np.diff(data.features.starts).clip(max=self.max_tokens)[data.link_rows].sum()
        word_count = min(len(data.features.words), self.negative_count or np.inf)
        weight_count = self.width * (16 * self.width + word_count)  # of the two LSTM layers and the softmax
        context = context.resolve_accelerator(CPU_SECONDS_PER_WEIGHT * weight_count * token_count * self.epochs)
        module = train(lambda: DARModule(self, data, context), context, self.epochs)
        self.static_, self.dynamic_ = module.compute_author_vectors()

    @override
    def author_vectors(self) -> dict[str, np.ndarray]:
        return {"static": self.static_, "dynamic": self.dynamic_, "concat": np.hstack([self.static_, self.dynamic_])}
