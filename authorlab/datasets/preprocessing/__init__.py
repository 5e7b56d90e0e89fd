"""Convert a table of raw cells to a `Corpus`. The entry point is `corpus_builder.build_corpus`."""
