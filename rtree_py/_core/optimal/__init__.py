"""The search for the best tree of a given depth."""
