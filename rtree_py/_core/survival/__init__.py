"""Curves and concordance, for times to an event."""
