"""What a split is worth: a file for each criterion, on the statistics of `means` or `classes`."""
