"""Reports that compare runs and describe fitted models."""
