# @package _global_
# `at` as a source of user attributes: few topics, from a short chain.
defaults: [at@_here_, _self_]
encoder: {stopwords: drop, min_count: 2}
model: {author_topics: 16, burn_in: 50, spacing: 100}
