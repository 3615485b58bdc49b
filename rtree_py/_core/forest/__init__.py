"""Trees grown side by side, each on its own sample."""
