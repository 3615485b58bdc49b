"""Decision trees with R's formula interface."""
