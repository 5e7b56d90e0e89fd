"""Each user's attribute probabilities p(t|u), from an attribute table and from their texts (thesis, section 7.3)."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy.sparse import csr_array, hstack, vstack

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.io.headers import normalize_header
from authorlab.serialization.records import storable
from authorlab.splits.given import GivenX
from authorlab.splits.inner import iter_inner_folds
from authorlab.utils.errors import UserError
from recsys.profiles import fit_author_profiles, has_texts, is_row_stochastic
from recsys.ratings.demographics import AttributeEncoder, encode_one_hot, encode_table
from recsys.sparse import lookup_indices


@storable("recsys.QuartileEncoder")
@dataclass(frozen=True)
class QuartileEncoder:
    """Encodes vectors by the quartile in which they fall along each principal component.

    Attributes:
        axes: The principal components, of shape (dimensions, components).
        edges: The quartile boundaries, of shape (components, 3).
    """

    axes: np.ndarray
    edges: np.ndarray

    @classmethod
    def fit(cls, vectors: csr_array, component_count: int) -> Self:
        """Fit the encoder to the non-empty rows of `vectors`."""
        vectors = csr_array(vectors[_mask_nonempty_rows(vectors)], dtype=float)
        mean = vectors.mean(axis=0)
        _, axes = np.linalg.eigh((vectors.T @ vectors).toarray() / vectors.shape[0] - np.outer(mean, mean))
        axes = np.ascontiguousarray(axes[:, ::-1][:, :component_count])
        return cls(axes, np.quantile(vectors @ axes, [0.25, 0.5, 0.75], axis=0).T)

    def transform(self, vectors: csr_array) -> csr_array:
        """Return four one-hot columns per component. An empty row stays empty."""
        quartiles = ((vectors @ self.axes)[:, :, None] > self.edges).sum(axis=2)
        return encode_one_hot(quartiles, [4] * len(self.edges), _mask_nonempty_rows(vectors))


@storable("recsys.UserAttributes")
@dataclass(frozen=True)
class UserAttributes:
    """The attributes of the users known in training, and the encoders for new users.

    Attributes:
        users: The users who have at least one attribute.
        matrix: Of shape (`users` + 1, attributes). The last row is empty, and stands for any other user.
        encoders: One encoder per column of the attribute table.
        text_attribute_count: The number of attributes that come from texts.
        quartile_encoder: Applied to all attributes together, if `model.components` is set.
    """

    users: pd.Index
    matrix: csr_array
    encoders: list[AttributeEncoder]
    text_attribute_count: int
    quartile_encoder: QuartileEncoder | None

    @classmethod
    def from_table(cls, data: Corpus) -> Self:
        """Encode only the attribute table of `data`. Without one there are no attributes."""
        table = data.source.attributes
        if table is None:
            return cls(data.authors[:0], csr_array((1, 0), dtype=np.float32), [], 0, None)
        encoders = _fit_encoders(table, data)
        return cls(*_drop_empty_users(table.index, encode_table(encoders, table)), encoders, 0, None)

    def lookup(self, users: pd.Index, table: pd.DataFrame | None = None) -> csr_array:
        """Return a row for each of `users`, then an empty row. Users unknown in training are encoded from `table`."""
        indices = lookup_indices(self.users, users)
        is_new = indices[:-1] < 0
        if table is None or not self.encoders or not is_new.any():
            return self.matrix[indices]
        columns = [encoder.column for encoder in self.encoders]
        if set(columns).isdisjoint(map(normalize_header, table.columns)):
            raise UserError(
                f"the attributes have none of the columns that the model learned from: {', '.join(columns)}"
            )
        encoded = encode_table(self.encoders, table.reindex(users[is_new]))
        encoded = hstack([encoded, csr_array((encoded.shape[0], self.text_attribute_count), dtype=np.float32)], "csr")
        if self.quartile_encoder:
            encoded = self.quartile_encoder.transform(encoded)
        indices[:-1][is_new] = self.matrix.shape[0] + np.arange(is_new.sum())
        return vstack([self.matrix, encoded], "csr")[indices]


@dataclass
class UserAttributeMixin:
    """The parameters and methods of a rating model that uses user attributes.

    Attributes:
        attributes: The nested model that turns a user's texts into a vector.
        attribute_source: `table`, `texts`, or `auto` for whichever the data has.
        components: If set, all attributes are replaced by the quartiles of this many principal components.
        vector_components: The number of principal components that encode text vectors which are not distributions.
        cold_start_folds: One in this many training users is held out as new, to select parameters.
        cold_start_ratings: The most ratings that such a user keeps, unless `task.given` sets the number.
    """

    attributes: Pipeline
    attribute_source: Literal["auto", "table", "texts"]
    components: PositiveInt | None
    vector_components: PositiveInt
    cold_start_folds: Annotated[int, Field(ge=2)]
    cold_start_ratings: NonNegativeInt

    def has_text_attributes(self, data: Corpus) -> bool:
        """Return whether attributes are derived from the texts of `data`."""
        return self.attribute_source == "texts" or (self.attribute_source == "auto" and has_texts(data))

    def fit_user_attributes(self, data: Corpus, context: Context) -> UserAttributes:
        """Fit the attribute encoders and the nested text model, and encode every known user."""
        table = None if self.attribute_source == "texts" else data.source.attributes
        if self.attribute_source == "table" and table is None:
            raise UserError("model.attribute_source=table needs a table of users; give dataset.attributes_path")
        users = data.authors if table is None else data.authors.union(table.index)
        blocks = [csr_array((len(users), 0), dtype=np.float32)]
        encoders = []
        if table is not None:
            encoders = _fit_encoders(table, data)
            blocks.append(encode_table(encoders, table.reindex(users)))
        text_attribute_count = 0
        if self.has_text_attributes(data):
            text_users, vectors = fit_author_profiles(self.attributes, data, context.child("attributes"))
            profiles = csr_array(np.pad(vectors.astype(np.float32), ((0, 1), (0, 0))))
            if not is_row_stochastic(vectors):
                profiles = QuartileEncoder.fit(profiles, self.vector_components).transform(profiles)
            blocks.append(profiles[text_users.get_indexer(users)])
            text_attribute_count = profiles.shape[1]
        matrix = hstack(blocks, "csr")
        quartile_encoder = None
        if self.components:
            training_rows = matrix[users.get_indexer(data.authors)]
            if training_rows.nnz:
                quartile_encoder = QuartileEncoder.fit(training_rows, self.components)
                matrix = quartile_encoder.transform(matrix)
        return UserAttributes(*_drop_empty_users(users, matrix), encoders, text_attribute_count, quartile_encoder)

    def hold_out_new_users(self, data: Corpus, context: Context) -> Fold | None:
        """Hold out most ratings of some users, with those ratings' texts. Return None if the data is too small."""
        splitter = context.splitter.get_cold_start_splitter(self.cold_start_folds) or GivenX(
            self.cold_start_ratings, self.cold_start_folds, 1, None, context.key[0], at_most=True, reads_text=False
        )
        return next(iter_inner_folds(data, splitter, known_authors=False), None)


def _fit_encoders(table: pd.DataFrame, data: Corpus) -> list[AttributeEncoder]:
    """Fit an encoder to each column of `table`, on the training users only."""
    return [AttributeEncoder.fit(str(name), cells) for name, cells in table.reindex(data.authors).items()]


def _drop_empty_users(users: pd.Index, matrix: csr_array) -> tuple[pd.Index, csr_array]:
    """Return `UserAttributes.users` and `UserAttributes.matrix`."""
    mask = _mask_nonempty_rows(matrix)
    return users[mask], vstack([matrix[mask], csr_array((1, matrix.shape[1]), dtype=np.float32)], "csr")


def _mask_nonempty_rows(matrix: csr_array) -> np.ndarray:
    return np.diff(matrix.indptr) > 0
