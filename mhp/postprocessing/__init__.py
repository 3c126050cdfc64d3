"""Dense outputs to person instances, in NumPy and Numba on the host."""
