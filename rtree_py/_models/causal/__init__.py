"""Causal forests."""
