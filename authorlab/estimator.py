"""The base class of the estimators on arrays, and the conversion of their input to a `Corpus`.

An estimator fits the pipeline that the command line fits, so the two share all of their logic and random streams.
"""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array
from sklearn.base import BaseEstimator

from authorlab.config.catalog import load_option, merge_configs
from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus, Source, build_authorship_matrix
from authorlab.core.encoder import Encoder
from authorlab.core.pipeline import Pipeline
from authorlab.utils.devices import to_numpy
from authorlab.utils.errors import UserError

DEVICES = ("auto", "cpu", "cuda", "gpu")


class IdentityEncoder(Encoder):
    """Returns the features that a corpus already has."""

    @override
    def transform(self, prepared: Any, data: Corpus) -> Any:
        return data.features


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """A scikit-learn estimator around one option of the `model` group. A subclass's fields are keys of that option.

    Attributes:
        device: Where to train: `cpu`, `cuda`, or `auto` for a GPU if there is one. Results are NumPy arrays.
        seed: The seed of every random stream.
        options: Values for the other keys of the model's YAML file, such as `{"convergence": {"max_sweeps": 500}}`.
        pipeline_: The fitted `Pipeline`.
    """

    MODEL: ClassVar[str]
    ENCODER: ClassVar[dict[str, str]] = {"name": "identity", "_target_": "authorlab.estimator.IdentityEncoder"}

    device: str = "auto"
    seed: int = 0
    options: dict[str, Any] | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return "pipeline_" in vars(self)

    def _fit_pipeline(self, data: Corpus) -> Any:
        """Set `pipeline_` by fitting to `data` under the model's default task, and return the fitted model."""
        parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params(deep=False).items()
        }
        device = str(parameters.pop("device"))
        seed = parameters.pop("seed")
        options = parameters.pop("options") or {}
        if device not in DEVICES:
            raise UserError(f"device={device} is not allowed: it should be one of {', '.join(DEVICES)}")
        if duplicate_keys := options.keys() & parameters.keys():
            raise UserError(f"options has {min(duplicate_keys)}, which is a parameter of {type(self).__name__}")
        defaults = load_option("model", self.MODEL)
        # None leaves a group of parameters at its defaults.
        parameters |= {name: value or {} for name, value in parameters.items() if isinstance(defaults[name], dict)}
        model_config = merge_configs(defaults, options | parameters)
        task_config = load_option("task", model_config.pop("usual")["task"])
        del task_config["usual"]
        context = build_context({"seed": seed, "task": task_config, "trainer": {"accelerator": device}})
        self.pipeline_ = Pipeline({"encoder": self.ENCODER, "model": model_config}).fit(data, context)
        return self.pipeline_.model


def convert_tensor(values: Any) -> Any:
    """Return a PyTorch tensor on any device as a NumPy or SciPy array, and any other value unchanged."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.is_tensor(values):
        return values
    if values.dtype == torch.bfloat16:  # NumPy has no such type
        values = values.float()
    if values.layout == torch.strided:
        return to_numpy(values)
    entries = values.to_sparse_coo().coalesce()
    return csr_array(coo_array((to_numpy(entries.values()), tuple(to_numpy(entries.indices()))), tuple(values.shape)))


def validate_vector(values: Any, name: str, length: int | None = None) -> np.ndarray:
    """Return the argument `name` as a one-dimensional array of `length`, which has no missing or infinite value."""
    vector = np.asarray(convert_tensor(values))
    if vector.ndim != 1 or length not in (None, len(vector)):
        expected = "one dimension" if length is None else f"shape ({length},)"
        raise UserError(f"{name} must have {expected}, and has shape {vector.shape}")
    if pd.isna(vector).any() or (vector.dtype.kind == "f" and np.isinf(vector).any()):
        raise UserError(f"{name} contains a missing or infinite value")
    return vector


def validate_integers(values: Any, name: str, length: int | None = None) -> np.ndarray:
    """Return the argument `name` as `validate_vector` does, as int64. Fractional values are rejected."""
    vector = validate_vector(values, name, length)
    if vector.dtype.kind not in "iuf":
        raise UserError(f"{name} must be integers, and has dtype {vector.dtype}")
    integers = vector.astype(np.int64)
    if len(fractional := vector[vector != integers]):
        raise UserError(f"{name} must be integers, and contains {fractional[0]}")
    return integers


def to_names(labels: np.ndarray) -> pd.Index:
    """Return `labels` as strings, which is how a `Corpus` names authors and items."""
    return pd.Index(labels.astype(str), dtype=str)


def to_categorical(labels: np.ndarray) -> pd.Categorical:
    """Return `labels` with their names as categories, sorted as when a table is read."""
    codes, distinct_labels = pd.factorize(labels)
    name_codes, names = pd.factorize(to_names(distinct_labels), sort=True)
    return pd.Categorical.from_codes(name_codes[codes], names)


def build_array_corpus(row_count: int, authors: np.ndarray | None, features: Any = None, **columns: Any) -> Corpus:
    """Build a corpus from one author label per row, or from None for anonymous rows, and `columns` of `Corpus.rows`."""
    rows = pd.DataFrame({"row": np.arange(row_count, dtype=np.int32), **columns})
    if authors is None:
        names = pd.Index([], dtype=str)
        authorship = csr_array((row_count, 0), dtype=bool)
    else:
        column = to_categorical(authors)
        names = column.categories
        authorship = build_authorship_matrix(np.arange(row_count), column.codes, (row_count, len(names)))
    return Corpus(rows, names, authorship, Source(rows, row_count), features)
