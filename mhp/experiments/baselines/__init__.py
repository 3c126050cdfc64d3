"""Table 1's other methods."""
