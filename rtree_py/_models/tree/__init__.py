"""Single trees, their pruning and their cross-validation."""
