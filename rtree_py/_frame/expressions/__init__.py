"""R's expressions inside a term: bound to a table at the fit, and computed row by row."""
