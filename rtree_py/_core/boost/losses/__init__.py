"""Boosting's losses, one to a file."""
