"""Tables and their many column types, read as a few kinds of vectors and coded as floats."""
