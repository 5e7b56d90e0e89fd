"""Split a corpus into training and test data without leaking between them."""
