"""Fine-tune a sentence encoder contrastively, so that a text lies nearest to its authors' other texts."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, override

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.nn.functional import normalize

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.training import Network, train
from authorlab.core.training.schedules import build_warmup_schedule
from authorlab.encoders.sentence.transformer import iter_length_batches, split_to_window
from authorlab.splits.inner import DEFAULT_INNER_SPLITTER, iter_inner_folds
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.console import track_progress
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TuningConfig:
    """The hyperparameters of fine-tuning, which `SentenceEncoder` documents."""

    epochs: int
    learning_rate: float
    batch_tokens: int
    is_mixed_precision: bool
    scale: float
    negative_count: int
    warmup_fraction: float
    embedding_rate_factor: float
    max_validation_texts: int


class AuthorTuning(Network):
    """Minimises −log softmaxₐ(scale × cos(x, mₐ)) at each text's authors, where mₐ is the mean of a's other texts.

    The means come from a memory bank of each text's latest vector, which starts as `data.features`. An epoch reads one
    random chunk of each text.
    """

    def __init__(self, model: Any, prompt: str, data: Corpus, config: TuningConfig, context: Context) -> None:
        super().__init__()
        self.model = model
        self.prompt = prompt
        self.config = config
        self.context = context
        self.authorship = data.authorship
        self.text_counts = data.authorship.sum(axis=0)
        self.chunks, self.token_counts, self.first_chunks = split_to_window(model, data.rows["text"].tolist(), prompt)
        self.trainable_texts = np.flatnonzero(data.authorship @ (self.text_counts > 1))
        self.memory_bank = torch.nn.Buffer(torch.tensor(unit_rows(data.features)))
        self.author_sums = torch.nn.Buffer(torch.tensor(data.authorship.T @ unit_rows(data.features)))
        self.steps_per_epoch = len(list(self.batches(0)))

    @override
    def batches(self, epoch: int) -> Iterator[dict[str, Any]]:
        rng = self.context.rng(epoch)
        texts = rng.permutation(self.trainable_texts)
        chunk_stops = np.append(self.first_chunks[1:], len(self.chunks))
        chunk_indices = rng.integers(self.first_chunks[texts], chunk_stops[texts])
        batches = list(iter_length_batches(self.token_counts[chunk_indices], self.config.batch_tokens))
        for batch_index in rng.permutation(len(batches)):
            positions = batches[batch_index]
            link_rows, link_authors = self.authorship[texts[positions]].nonzero()
            candidates = np.union1d(link_authors, rng.permutation(len(self.text_counts))[: self.config.negative_count])
            yield {
                "chunks": [self.chunks[index] for index in chunk_indices[positions]],
                "texts": torch.tensor(texts[positions], dtype=torch.long),
                "candidates": torch.tensor(candidates, dtype=torch.long),
                "link_rows": torch.tensor(link_rows, dtype=torch.long),
                "link_columns": torch.tensor(np.searchsorted(candidates, link_authors), dtype=torch.long),
                "has_other_texts": torch.tensor(self.text_counts[link_authors] > 1),
            }

    def forward(self, texts: list[str]) -> Tensor:
        """Return the unit vectors of `texts`, of shape (texts, dimensions)."""
        features = dict(self.model.preprocess(texts, prompt=self.prompt or None))
        features = self.transfer_batch_to_device(features, self.device, 0)
        return normalize(self.model(features)["sentence_embedding"].float())

    @override
    def training_step(self, batch: dict[str, Any]) -> Tensor:
        vectors = self(batch["chunks"])
        rows = batch["link_rows"]
        columns = batch["link_columns"]
        with torch.autocast(self.device.type, enabled=False):
            sums = self.author_sums[batch["candidates"]].float()
            stored_vectors = self.memory_bank[batch["texts"]].float()
            leave_one_out_means = normalize(sums[columns] - stored_vectors[rows], eps=1e-3)
            true_cosines = (vectors[rows] * leave_one_out_means).sum(dim=1)
            logits = self.config.scale * (vectors @ normalize(sums).T).index_put((rows, columns), true_cosines)
            losses = -logits.log_softmax(dim=1)[rows, columns]
        for update in self._gather_updates((batch["texts"], vectors.detach(), rows, batch["candidates"][columns])):
            self._update_memory_bank(*(tensor.to(self.device) for tensor in update))
        return losses[batch["has_other_texts"]].mean()

    @override
    def validates(self) -> bool:
        return False

    @override
    def configure_optimizers(self) -> Any:
        embedding_types = torch.nn.Embedding | torch.nn.EmbeddingBag
        embedding_ids = {id(module.weight) for module in self.modules() if isinstance(module, embedding_types)}
        embeddings = [parameter for parameter in self.parameters() if id(parameter) in embedding_ids]
        others = [parameter for parameter in self.parameters() if id(parameter) not in embedding_ids]
        groups = [
            {"params": others, "lr": self.config.learning_rate},
            {"params": embeddings, "lr": self.config.learning_rate * self.config.embedding_rate_factor},
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=self.can_fuse)
        return build_warmup_schedule(optimizer, self.trainer, self.steps_per_epoch, self.config.warmup_fraction)

    def _gather_updates(self, update: tuple[Tensor, ...]) -> list[tuple[Tensor, ...]]:
        """Return every process's `update`. All must apply all, since DDP overwrites buffers with those of rank 0."""
        if not torch.distributed.is_available() or not torch.distributed.is_initialized():
            return [update]
        updates: list[Any] = [None] * torch.distributed.get_world_size()
        torch.distributed.all_gather_object(updates, tuple(tensor.cpu() for tensor in update))
        return updates

    def _update_memory_bank(self, texts: Tensor, vectors: Tensor, link_rows: Tensor, link_authors: Tensor) -> None:
        differences = vectors - self.memory_bank[texts].float()
        self.author_sums.index_add_(0, link_authors, differences[link_rows].to(self.author_sums))
        self.memory_bank[texts] = vectors.to(self.memory_bank)


def tune_encoder(
    model: Any, prompt: str, data: Corpus, config: TuningConfig, context: Context
) -> dict[str, np.ndarray] | None:
    """Fine-tune a sentence-transformers model, in place.

    It does not see the rows that models hold out for validation, or they would overrate the tuned vectors.

    Args:
        model: The float32 model.
        prompt: The prefix of every text.
        data: The training rows, with the untuned vectors as `features`.
        config: The hyperparameters.
        context: The fit's context.

    Returns:
        The tuned `state_dict`, or None if it ranks the authors of held-out texts worse than the untuned model does.
    """
    fold = next(iter_inner_folds(data, context.splitter, DEFAULT_INNER_SPLITTER), None)
    if fold is None or len(fold.train.authors) < 2 or fold.train.authorship.sum(axis=0).max() < 2:
        raise UserError("encoder.tune needs two or more authors, and several texts by one of them; drop it")
    module = AuthorTuning(model, prompt, fold.train, config, context).train()  # a loaded model has dropout disabled
    held_out = fold.test.take(slice(None, None, 1 + len(fold.test) // config.max_validation_texts))
    rank_before = _compute_mean_rank(held_out.features, module.author_sums, held_out, fold.train)
    precision = "bf16-mixed" if config.is_mixed_precision else "32-true"
    module = train(module, context, config.epochs, callbacks=_StepProgress(module.steps_per_epoch), precision=precision)
    vectors = module.to(context.device).model.encode(held_out.rows["text"].tolist(), prompt=prompt)
    rank_after = _compute_mean_rank(vectors, module.author_sums, held_out, fold.train)
    context.log({"held_out_rank_before": rank_before, "held_out_rank": rank_after}, 0)
    if rank_after > rank_before:
        logger.info("Keeping the untuned encoder: the tuned one ranks the authors of held-out texts worse.")
        return None
    return {name: tensor.cpu().numpy() for name, tensor in module.model.state_dict().items()}


def _compute_mean_rank(vectors: np.ndarray, author_sums: Tensor, texts: Corpus, training: Corpus) -> float:
    """Return the mean rank of the true authors of `texts`, by the cosine of `vectors` with each author's mean."""
    cosines = vectors @ unit_rows(author_sums.cpu().numpy()).T
    rows, authors = texts.written_by(training.authors).nonzero()
    return float(np.mean([np.sum(cosines[row] >= cosines[row, author]) for row, author in zip(rows, authors)]))


class _StepProgress(pl.Callback):
    """Shows progress within an epoch, which takes minutes."""

    def __init__(self, steps_per_epoch: int) -> None:
        self.steps_per_epoch = steps_per_epoch

    def on_train_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.exit_stack = ExitStack()
        self.advance = self.exit_stack.enter_context(track_progress("Tuning the encoder", self.steps_per_epoch))

    def on_train_batch_end(self, trainer: pl.Trainer, *args: Any) -> None:
        self.advance(trainer.world_size)

    def on_train_epoch_end(self, *args: Any) -> None:
        self.exit_stack.close()
