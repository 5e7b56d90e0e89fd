"""Read user and named data sets. `load.load_corpus` turns a dataset config into a `Corpus`."""
