"""M-DGEA: a log-linear model over densities of an author's exponentially decayed texts."""
