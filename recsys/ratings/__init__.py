"""Rating prediction, with an emphasis on users who have few ratings."""
