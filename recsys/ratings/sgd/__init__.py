"""Algorithm 7.1: matrix factorisation by stochastic gradient descent."""
