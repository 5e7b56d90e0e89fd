"""Convert bytes to tables and texts, and tables to files, independently of what the columns mean."""
