"""Topic models: held-out perplexity, coherence and topic trends."""
