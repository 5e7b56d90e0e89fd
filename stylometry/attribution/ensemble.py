"""A calibrated weighted sum of other attributors."""

import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import override

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from authorlab.core.capabilities import AuthorScores, Evidence, FeatureEvidence, MemberScores, WordSupport
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.splits.groups import get_group_ids
from authorlab.utils.errors import UserError
from stylometry.attribution.base import Attributor
from stylometry.attribution.evidence import BASELINE_KIND, build_total_rows, merge_evidence
from stylometry.attribution.held_out import collect_held_out_scores, find_single_fit_fold, iter_calibration_folds
from stylometry.chunks import average_pools, build_chunk_pooling, chunk_texts, get_text_lengths

PRIMARY_MEMBER = "style"


@dataclass
class Ensemble(Attributor, Evidence, FeatureEvidence, MemberScores, WordSupport):
    """score(text, author) = Σₘ wₘ × the mean over the text's chunks of member m's score.

    The weights w are fitted on held-out training files, under a prior that favours the member `style`.

    Attributes:
        members: The unfitted members by name. None removes one.
        pieces: Whether long texts are learned and scored in chunks.
        chunk_length: The approximate length of a chunk, in characters without layout.
        layout: The value of `encoder.layout`, which the members' encoders read from the config.
        max_style_chunk_count: Beyond this many chunks, `style` takes part only if a sample of this size has two chunks
            per file, and the median chunk has a quarter of `chunk_length`.
        max_network_fold_count: The default of `calibration.max_fold_count` if a member trains a neural network.
        evidence_depth: Each member supplies this many times the requested features, since their weights are summed.
        members_: The fitted members.
        member_influences_: Each member's weight times the standard deviation of its held-out scores.
    """

    members: dict[str, Pipeline | None]
    pieces: bool
    chunk_length: PositiveInt
    layout: bool
    max_style_chunk_count: PositiveInt
    max_network_fold_count: PositiveInt
    evidence_depth: PositiveInt
    members_: list[Pipeline] = field(init=False)
    member_influences_: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        if not any(self.members.values()):
            raise UserError("model=ensemble has no member; add one, such as first=ngram_svm")
        for name, member in self.members.items():
            if member and not member.provides(AuthorScores):
                raise UserError(f"{name}={member.name} scores no authors; `authorlab list` shows the models that do")

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = self.select_training_texts(data)
        templates = self._select_members(data)
        single_fold = find_single_fit_fold(data, context.splitter, self.calibration)
        folds = [single_fold] if single_fold else iter_calibration_folds(data, context.splitter, self.calibration)
        held_out = []
        for fold in folds:
            fold = replace(fold, train=self._chunk_texts(fold.train), test=self._chunk_texts(fold.test))
            with suppress(UserError):  # a fold may be too small; any other error recurs in the final fit
                fold_context = context.child(f"held_out{fold.number}")
                members = _fit_members(templates, fold.train, fold_context)
                scores = [member.call(AuthorScores.author_scores, fold.test.anonymous()) for member in members]
                held_out.append(collect_held_out_scores(data, fold, scores, self.uses_layout))
                is_limited = self.calibration.max_fold_count is None and _has_trained_network(members, fold_context)
                if is_limited and len(held_out) >= self.max_network_fold_count:
                    break
        names = list(templates)
        if PRIMARY_MEMBER in names:
            default_weights = np.full(len(names), self.calibration.min_weight / len(names))
            default_weights[names.index(PRIMARY_MEMBER)] = 1
            self.calibrate(data, held_out, default_weights, names.index(PRIMARY_MEMBER))
        else:
            self.calibrate(data, held_out, np.full(len(names), 1 / len(names)))
        if single_fold and held_out:
            self.members_ = members
        else:
            self.members_ = _fit_members(templates, self._chunk_texts(data), context)
        deviations = held_out[0].scores.std(axis=1).mean(axis=0) if held_out else 1
        self.member_influences_ = self.calibration_.weights * deviations

    @override
    def compute_member_scores(self, data: Corpus) -> np.ndarray:
        chunks = self._chunk_texts(data)
        scores = np.stack([member.call(AuthorScores.author_scores, chunks) for member in self.members_], axis=-1)
        if len(chunks) == len(data):
            return scores
        return average_pools(build_chunk_pooling(data, self.chunk_length), scores)

    @override
    def member_scores(self, data: Corpus) -> dict[str, np.ndarray]:
        names = pd.Series([member.name for member in self.members_])
        names = names.where(~names.duplicated(), names + " " + (names.index + 1).astype(str))
        return dict(zip(names, np.moveaxis(self.score_texts(data).member_scores, -1, 0)))

    @override
    def evidence(self, data: Corpus, authors: np.ndarray, count: int) -> list[list[str]]:
        # Reciprocal rank fusion, weighted by the members' influences.
        word_scores: list[Counter[str]] = [Counter() for _ in range(len(data))]
        for member, influence in zip(self.members_, self.member_influences_):
            if member.provides(Evidence):
                for scores, words in zip(word_scores, member.call(Evidence.evidence, data, authors, count)):
                    scores.update({word.lower(): influence / rank for rank, word in enumerate(words, 2)})
        return [[word for word, _ in scores.most_common(count)] for scores in word_scores]

    @override
    def word_support(self, data: Corpus, author_pairs: np.ndarray, words: list[list[str]]) -> np.ndarray:
        chunks = self._chunk_texts(data)
        support = np.zeros(sum(map(len, words)))
        for member, weight in zip(self.members_, self.calibration_.weights):
            if member.provides(WordSupport):
                support += weight * member.call(WordSupport.word_support, chunks, author_pairs, words)
        return support

    @override
    def feature_evidence(self, data: Corpus, first: int, second: int, known: Corpus | None, count: int) -> pd.DataFrame:
        chunks = self._chunk_texts(data)
        known_chunks = self._chunk_texts(known) if known else None
        scored = self.score_texts(data)
        tables = []
        for index, (member, weight) in enumerate(zip(self.members_, self.calibration_.weights)):
            if member.provides(FeatureEvidence):
                table: pd.DataFrame = member.call(
                    FeatureEvidence.feature_evidence, chunks, first, second, known_chunks, self.evidence_depth * count
                )
            else:  # the member is a kind of its own
                margins = scored.member_scores[:, first, index] - scored.member_scores[:, second, index]
                table = build_total_rows(member.name, margins)
            tables.append(table.assign(weight=table["weight"] * weight))
        offset_differences = np.full(len(data), self.calibration_.get_offset_difference(first, second))
        tables.append(build_total_rows(BASELINE_KIND, offset_differences))
        return merge_evidence(tables, scored.compute_log_odds_per_score(first, second), count)

    def _chunk_texts(self, data: Corpus) -> Corpus:
        return chunk_texts(data, self.chunk_length) if self.pieces else data

    def _select_members(self, data: Corpus) -> dict[str, Pipeline]:
        members = {name: member for name, member in self.members.items() if member}
        if len(members) > 1 and not self._is_suitable_for_style(self._chunk_texts(data)):
            members.pop(PRIMARY_MEMBER, None)
        return members

    def _is_suitable_for_style(self, chunks: Corpus) -> bool:
        """Return whether a kernel method can take all chunks, or a sample of long ones that represents every file."""
        if "text" not in chunks.rows:
            return False
        if len(chunks) <= self.max_style_chunk_count:
            return True
        has_few_files = get_group_ids(chunks, copies=False).max() < self.max_style_chunk_count / 2
        return has_few_files and np.median(get_text_lengths(chunks)) > self.chunk_length / 4


def _has_trained_network(members: list[Pipeline], context: Context) -> bool:
    """Return whether one of `members`, fitted under `context`, called `train` or holds a PyTorch module."""
    if any(name.startswith(context.name) for name in context.network_fits):
        return True
    torch = sys.modules.get("torch")  # without it, there is no module
    values = (value for member in members for value in vars(member.model).values())
    return torch is not None and any(isinstance(value, torch.nn.Module) for value in values)


def _fit_members(templates: dict[str, Pipeline], data: Corpus, context: Context) -> list[Pipeline]:
    capabilities = frozenset(["author_scores", "evidence"])  # without probabilities, a member skips its calibration
    return [
        template.clone().fit(data, replace(context.child(name), wanted=capabilities))
        for name, template in templates.items()
    ]
