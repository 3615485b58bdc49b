"""The sampler of Bayesian additive regression trees."""
