"""Style-change detection: where the author changes within a document."""
