"""The one grower, and the two splitters that hold its rows."""
