"""Sentence embeddings from sentence-transformers models: loading, caching, quantisation and fine-tuning."""
