"""M-DGEA's densities of a text's vector under each author."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.jit import njit
from authorlab.serialization.records import storable
from authorlab.tasks.ranking import unit_rows
from dgea.likelihood import DiagonalGaussians
from dgea.mixture.config import FeatureConfig, Features
from dgea.mixture.projection import LearnedProjection
from dgea.statistics import SufficientStatistics, get_periods

CENTER_BLOCK_SIZE = 512  # sized for the CPU cache


@storable("dgea.AuthorProfiles")
@dataclass(frozen=True)
class AuthorProfiles:
    """Each author as one Gaussian in the projected space, with their publication rate.

    Attributes:
        projection: The map into that space.
        mean: The decayed mean of each author's texts, (authors, directions).
        effective_counts: Each author's effective number of texts, (Σw)² / Σw².
        variance_scales: Each author's variance over the average author's. Only models of formats 1 to 3 have it,
            and the two Gaussian features that it serves.
        activity: The features that depend on the author alone, each (authors,).
    """

    projection: LearnedProjection
    mean: np.ndarray
    effective_counts: np.ndarray
    variance_scales: np.ndarray | None
    activity: Features

    @classmethod
    def fit(
        cls, statistics: SufficientStatistics, projection: LearnedProjection, decay: float, config: FeatureConfig
    ) -> AuthorProfiles:
        """Summarise `statistics`, with the weight `decay` per period before each author's last."""
        last_periods = statistics.period[statistics.last_rows]
        ages = (statistics.repeat_for_rows(last_periods) - statistics.period).astype(np.float32)
        output_decays = {
            "latest_output": config.latest_output_decay,
            "recent_output": config.recent_output_decay,
            "total_output": 1.0,
        }
        activity = {
            name: np.log(statistics.sum_by_author(statistics.count * rate**ages))
            for name, rate in output_decays.items()
        }
        activity["staleness"] = np.log1p(last_periods.max() - last_periods, dtype=np.float32)

        weights = statistics.count * decay**ages
        total_weights = statistics.sum_by_author(weights)
        mean = statistics.sum_by_author(statistics.mean, weights) / total_weights[:, None]
        effective_counts = total_weights**2 / statistics.sum_by_author(weights * decay**ages)
        return cls(projection, projection.project_vectors(mean), effective_counts, None, activity)

    def predict_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior predictive mean and variance of each author's next text, (authors, directions)."""
        reliability = self.projection.reliability
        signal = self.effective_counts[:, None] * reliability
        shrinkage = signal / (signal + 1 - reliability)
        return shrinkage * self.mean, 1 - shrinkage * reliability

    def compute_features(self, projected: np.ndarray) -> Features:
        """Return the cosine and activity features of the `projected` texts, (texts, directions)."""
        unit_means, norms = self._normalized_means
        cosines = unit_rows(projected * np.sqrt(self.projection.reliability)) @ unit_means.T
        features = {"direction": cosines, "centroid_norm": norms, **self.activity}
        if self.variance_scales is not None:
            log_normalizers = self._gaussians.log_normalizers
            scaled_normalizers = log_normalizers - self.mean.shape[1] / 2 * np.log(self.variance_scales)
            features["gaussian"] = self._gaussians.compute_log_densities(projected)
            features["scaled_gaussian"] = (
                features["gaussian"] - log_normalizers
            ) / self.variance_scales + scaled_normalizers
        return features

    @cached_property
    def _normalized_means(self) -> tuple[np.ndarray, np.ndarray]:
        weighted = self.mean * np.sqrt(self.projection.reliability)
        return unit_rows(weighted), np.linalg.norm(weighted, axis=1)

    @cached_property
    def _gaussians(self) -> DiagonalGaussians:
        return DiagonalGaussians(*self.predict_moments())


@storable("dgea.AuthorKernelDensity")
@dataclass(frozen=True)
class AuthorKernelDensity:
    """Each author as a mixture of von Mises-Fisher kernels, with one kernel per text.

    Attributes:
        direction_scales: The factor on each projected direction before normalisation.
        centers: The training texts' unit vectors, (texts, directions).
        weights: The mixture weights, (authors, texts), whose rows sum to 1.
        coauthors: The co-authorship transition matrix, (authors, authors), whose rows sum to 1.
        concentration: The concentration of the broad kernel.
    """

    direction_scales: np.ndarray
    centers: np.ndarray
    weights: csr_array
    coauthors: csr_array
    concentration: float

    @classmethod
    def fit(
        cls, data: Corpus, projection: LearnedProjection, decay: float, emphasis: float, config: FeatureConfig
    ) -> AuthorKernelDensity:
        """Place a kernel on each text of the encoded `data`, with directions scaled by reliability^`emphasis`."""
        text_weights = compute_decayed_weights(data, decay)
        joint_weights = text_weights @ text_weights.T
        self_loops = config.self_loop_weight * eye_array(len(data.authors))
        joint_weights = joint_weights - diags_array(joint_weights.diagonal()) + self_loops
        scales = projection.reliability**emphasis
        centers = unit_rows(projection.project_vectors(data.features) * scales)
        return cls(scales, centers, _to_stochastic(text_weights), _to_stochastic(joint_weights), config.concentration)

    def compute_features(self, projected: np.ndarray) -> Features:
        """Return the unnormalised log-densities `broad` and `sharp` of the `projected` texts, (texts, authors)."""
        queries = np.ascontiguousarray(self.concentration * unit_rows(projected * self.direction_scales).T)
        broad, sharp = np.zeros((2, self.weights.shape[0], len(projected)), np.float32)
        weights = self._weights_by_text
        for start in range(0, len(self.centers), CENTER_BLOCK_SIZE):
            kernels = self.centers[start : start + CENTER_BLOCK_SIZE] @ queries
            _add_kernels(
                np.exp(kernels, out=kernels), weights.indptr[start:], weights.indices, weights.data, broad, sharp
            )
        return {"broad": np.log(broad, out=broad).T, "sharp": np.log(sharp, out=sharp).T}

    @cached_property
    def _weights_by_text(self) -> csr_array:
        return self.weights.T.tocsr()


def compute_decayed_weights(data: Corpus, decay: float) -> csr_array:
    """Return `decay` to the power of the periods from each text to its author's last, (authors, texts)."""
    links = data.authorship.T.tocsr()
    periods = get_periods(data)[links.indices]
    ages = np.repeat(np.maximum.reduceat(periods, links.indptr[:-1]), np.diff(links.indptr)) - periods
    return csr_array((decay**ages, links.indices, links.indptr), shape=links.shape)


@njit(nogil=True, fastmath={"contract"})
def _add_kernels(
    kernels: np.ndarray,
    indptr: np.ndarray,
    authors: np.ndarray,
    weights: np.ndarray,
    broad: np.ndarray,
    sharp: np.ndarray,
) -> None:
    """Add each row of `kernels`, (centres, queries), to its authors' `broad`, and its fourth power to `sharp`."""
    for center, values in enumerate(kernels):
        for entry in range(indptr[center], indptr[center + 1]):
            weight = weights[entry]
            broad_row, sharp_row = broad[authors[entry]], sharp[authors[entry]]
            for query in range(len(values)):
                square = values[query] * values[query]
                broad_row[query] += weight * values[query]
                sharp_row[query] += weight * square * square


def _to_stochastic(weights: csr_array) -> csr_array:
    return csr_array(diags_array(1 / weights.sum(axis=1)) @ weights, dtype=np.float32)
