"""Migrations of the encoders from formats 1 to 3."""

from authorlab.serialization.migrations.registry import State, register_parameters, rename_keys, state_migration

register_parameters("authorlab.encoders.sentence.encoder.SentenceEncoder", absent={"quantize": False, "prompt": None})
register_parameters("authorlab.encoders.ngrams.NgramEncoder", absent={"layout": True})
register_parameters("authorlab.encoders.tokens.TokenEncoder", absent={"layout": True, "language": "en"})


@state_migration("authorlab.encoders.tokens.TokenEncoder")
def _migrate_token_encoder(state: State, parameters: State) -> None:
    state.setdefault("language_", "en")


@state_migration("authorlab.encoders.ngrams.NgramEncoder")
def _migrate_ngram_encoder(state: State, parameters: State) -> None:
    rename_keys(state, common_="unmasked_words_")
