"""Author embeddings: classification, link prediction and nearest neighbours."""
