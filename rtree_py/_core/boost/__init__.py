"""Trees grown in turn, each on what the earlier ones left."""
