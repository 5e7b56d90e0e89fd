"""An encoder and a model: the unit that is fitted, saved and nested."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Concatenate, overload

import numpy as np
import pandas as pd

from authorlab.config.instantiation import instantiate
from authorlab.core.capabilities import (
    CAPABILITIES,
    AuthorProbabilities,
    AuthorScores,
    ByMethod,
    get_capability_name,
    list_capabilities,
)
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.core.model import Model
from authorlab.utils.errors import UserError
from authorlab.utils.timing import count_gpu_uses, measure_stage

type CapabilityMethod[**Parameters, Result] = Callable[Concatenate[Any, Parameters], ByMethod[Result]]


class Pipeline:
    """An encoder and a model, built from a config.

    Tasks and composite models use a model through its capabilities, which mypy checks:

        if pipeline.provides(AuthorScores):
            scores = pipeline.call(AuthorScores.author_scores, corpus)

    Attributes:
        config: The configs of the encoder and the model.
        training_config: The `trainer` and `callbacks` configs of a nested model.
        accelerator: The value of `trainer.accelerator` under which new texts are encoded.
        capabilities: The names of the model's capabilities.
        private_state: By component, the attributes with a leading underscore as `fit` left them.
    """

    def __init__(self, config: dict[str, Any], accelerator: str = "auto") -> None:
        self.config = {"encoder": config["encoder"], "model": config["model"]}
        self.training_config = {key: config.get(key) for key in ("trainer", "callbacks")}
        self.accelerator = accelerator
        self.encoder: Encoder = instantiate(config["encoder"], "encoder")
        self.model: Model = instantiate(_build_nested_pipelines(config["model"]), "model")
        if not isinstance(self.model, Model):
            raise UserError(f"{config['model']['_target_']} must be a subclass of authorlab.core.model.Model")
        self.encoder = self.model.adapt_encoder(self.encoder)
        self.model.encoder = self.encoder
        self.private_state: dict[str, dict[str, Any]] = {}
        self.capabilities = list_capabilities(config["model"])
        for name in self.capabilities:
            if not callable(getattr(self.model, name, None)):
                raise UserError(f"model={self.name} provides {name} by its YAML file, but has no such method")

    @property
    def name(self) -> str:
        """The model's option name, such as `kdgea`."""
        return self.config["model"]["name"]

    @property
    def authors(self) -> pd.Index:
        """The training authors, in the order of the model's score columns."""
        return self.model.authors_

    @property
    def components(self) -> dict[str, Encoder | Model]:
        """The encoder and the model, by config group."""
        return {"encoder": self.encoder, "model": self.model}

    def provides(self, capability: type | str) -> bool:
        """Return whether the model has `capability`, given as its protocol or as its method's name."""
        name = get_capability_name(capability)
        unavailable_names = map(get_capability_name, self.model.get_unavailable_capabilities())
        return name in self.capabilities and name not in unavailable_names

    def clone(self) -> Pipeline:
        """Return an unfitted copy."""
        return Pipeline(self.config | self.training_config, self.accelerator)

    def fit(self, data: Corpus, context: Context) -> Pipeline:
        """Fit the encoder and then the model to `data`, and return this pipeline."""
        fit_together([self], [data], [context])
        return self

    def encode(self, data: Corpus) -> Corpus:
        """Return `data` with the fitted encoder's `features`."""
        if self.model.fits_encoder:
            return data
        with measure_stage("encode"):
            prepared = self.encoder.prepare(data, self.accelerator)
            return replace(data, features=self.encoder.transform(prepared, data))

    def snapshot_private_state(self) -> None:
        """Record `private_state`. What prediction stores in such attributes later is a cache, and is never saved."""
        for group, component in self.components.items():
            self.private_state[group] = {name: value for name, value in vars(component).items() if name[0] == "_"}

    @overload
    def ask[**P, R](self, method: CapabilityMethod[P, R], /, *args: P.args, **kwargs: P.kwargs) -> dict[str, R]: ...
    @overload
    def ask(self, method: str, /, *args: Any, **kwargs: Any) -> dict[str, Any]: ...
    def ask(self, method: Any, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Encode each `Corpus` among `args`, and call a capability of the model.

        Args:
            method: A capability's method, such as `AuthorScores.author_scores`, or its name.
            *args: The method's arguments.
            **kwargs: The method's keyword arguments.

        Returns:
            The result of each scoring method by its name, the primary one first. A sole result has the key `""`.
        """
        encoded_args = [self.encode(value) if isinstance(value, Corpus) else value for value in args]
        return self.ask_encoded(method, *encoded_args, **kwargs)

    @overload
    def ask_encoded[**P, R](
        self, method: CapabilityMethod[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> dict[str, R]: ...
    @overload
    def ask_encoded(self, method: str, /, *args: Any, **kwargs: Any) -> dict[str, Any]: ...
    def ask_encoded(self, method: Any, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Call a capability as `ask` does, on corpora that are already encoded."""
        name = method if isinstance(method, str) else method.__name__
        if not self.provides(name):
            raise UserError(f"model={self.name} does not provide {name}; `authorlab list` shows which models do")
        result = getattr(self.model, name)(*args, **kwargs)
        results = dict(result) if isinstance(result, Mapping) else {"": result}
        if CAPABILITIES.get(name) in (AuthorScores, AuthorProbabilities):
            expected_shape = (len(args[0]), len(self.authors))
            for scores in results.values():
                if np.shape(scores) != expected_shape:
                    raise UserError(
                        f"{name} of model={self.name} has shape {np.shape(scores)}, "
                        f"not texts × authors {expected_shape}"
                    )
        return results

    def call[**P, R](self, method: CapabilityMethod[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Return the primary result of `ask`."""
        return next(iter(self.ask(method, *args, **kwargs).values()))

    def call_encoded[**P, R](self, method: CapabilityMethod[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Return the primary result of `ask_encoded`."""
        return next(iter(self.ask_encoded(method, *args, **kwargs).values()))

    def predict_probabilities(self, encoded: Corpus) -> np.ndarray | None:
        """Return the primary scoring method's probabilities (rows × authors), or None if it is not probabilistic."""
        if not self.provides(AuthorProbabilities):
            return None
        probabilities = self.ask_encoded(AuthorProbabilities.author_probabilities, encoded)
        if probabilities.keys() <= {""}:
            return probabilities.get("")
        primary_method = next(iter(self.ask_encoded(AuthorScores.author_scores, encoded)))
        return probabilities.get(primary_method)


def fit_together(pipelines: Sequence[Pipeline], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
    """Fit clones of one pipeline in one batch, each to its own element of `data` under its own context."""
    contexts = [
        replace(context.under(pipeline.training_config), encode=pipeline.encode)
        for pipeline, context in zip(pipelines, contexts)
    ]
    initial_gpu_use_count = count_gpu_uses()
    encoded = []
    with _seed_torch(contexts[0]):
        for pipeline, corpus, context in zip(pipelines, data, contexts):
            pipeline.accelerator = context.accelerator
            pipeline.model.authors_ = corpus.authors
            if pipeline.model.fits_encoder:
                encoded.append(corpus)
                continue
            with measure_stage("encode"):
                features = pipeline.encoder.fit_transform(corpus, context.child("encoder"))
                encoded.append(replace(corpus, features=features))
        with measure_stage("fit"):
            models = [pipeline.model for pipeline in pipelines]
            type(models[0]).fit_together(models, encoded, contexts)
    for pipeline in pipelines:
        pipeline.snapshot_private_state()
    if contexts[0].depth == 0:
        contexts[0].refuse_unheeded(f"model={pipelines[0].name} is not trained by Lightning")
        if contexts[0].accelerator in ("gpu", "cuda") and count_gpu_uses() == initial_gpu_use_count:
            raise UserError(
                f"trainer.accelerator={contexts[0].accelerator} is not supported by model={pipelines[0].name} with "
                f"encoder={pipelines[0].config['encoder']['name']}, which run on the CPU only; drop it"
            )


@contextmanager
def _seed_torch(context: Context) -> Iterator[None]:
    """Seed PyTorch's global generator, from which networks draw their initial weights, and restore it on exit."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(context.rng().integers(2**63)))
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(
                "the GPU ran out of memory; make the model smaller, or use trainer.accelerator=cpu"
            ) from error


def _build_nested_pipelines(value: Any) -> Any:
    """Replace the nested model configs among a model's parameters with unfitted pipelines."""
    if isinstance(value, dict) and {"encoder", "model"} <= value.keys():
        return Pipeline(value)
    if isinstance(value, dict):
        return {key: _build_nested_pipelines(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_build_nested_pipelines(item) for item in value]
    return value
