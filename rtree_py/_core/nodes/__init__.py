"""The node store, and the passes over a tree's shape."""
