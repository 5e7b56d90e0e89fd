"""Model files, and the migrations of released formats."""
