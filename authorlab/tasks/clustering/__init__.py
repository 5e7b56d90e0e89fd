"""Grouping texts by author."""
