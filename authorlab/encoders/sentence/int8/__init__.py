"""BERT in 8-bit integers, for processors that multiply those twice as fast as bfloat16."""
