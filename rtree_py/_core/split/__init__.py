"""The best split of one term in one node."""
