"""Formula text to a syntax tree, and to a plan of its terms. Nothing here sees a table."""
