"""Collapsed Gibbs sampling for LDA, AT and DADT."""
