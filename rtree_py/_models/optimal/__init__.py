"""The best tree of a given depth."""
