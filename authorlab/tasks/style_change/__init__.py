"""Finding where the author changes within a document."""
