"""Author clustering: grouping texts by author without candidates."""
